import { inspect } from 'node:util';
import { CommanderError } from 'commander';
import { BertmcnError, sourceOf, systemCode } from '../errors.js';
import { Context, type Streams } from './context.js';
import { createProgram } from './program.js';

const STATUS = { done: 0, failed: 1, usage: 2, interrupted: 130 };

/** Prints an error, and returns the exit status for it. */
function handleError(error: unknown, { reporter }: Context): number {
  // Commander has already printed its message.
  if (error instanceof CommanderError) return error.exitCode === 0 ? STATUS.done : STATUS.usage;
  if (!(error instanceof BertmcnError)) {
    reporter.fail(inspect(error));
    return STATUS.failed;
  }
  // A closed pipe is no failure: its reader, such as `head`, has read all that it wants.
  if (systemCode(error.cause) === 'EPIPE') return STATUS.done;
  if (error.code === 'ABORTED') {
    reporter.notice('info', 'Stopped.');
    return STATUS.interrupted;
  }
  reporter.fail(sourceOf(error));
  return error.code === 'INVALID_OPTION' ? STATUS.usage : STATUS.failed;
}

/** Runs one command line, and returns its exit status. */
export async function run(args: string[], streams: Streams, signal?: AbortSignal): Promise<number> {
  const context = new Context(streams, signal);
  try {
    await createProgram(context).parseAsync(args, { from: 'user' });
    return STATUS.done;
  } catch (error) {
    return handleError(error, context);
  } finally {
    context.reporter.clear();
  }
}
