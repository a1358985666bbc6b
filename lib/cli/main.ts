#!/usr/bin/env node
import { constants } from 'node:os';
import { run } from './run.js';

const stopping = new AbortController();

/** One Ctrl-C can arrive twice: from the terminal, and passed on by npm or npx. */
const ECHO_MS = 500;
let stoppedAt = 0;

// The first signal lets the command save a checkpoint, and remove what it has half written. The second does not wait.
for (const name of ['SIGINT', 'SIGTERM'] as const) {
  process.on(name, () => {
    if (stopping.signal.aborted) {
      if (performance.now() - stoppedAt > ECHO_MS) process.exit();
      return;
    }
    stoppedAt = performance.now();
    process.exitCode = 128 + constants.signals[name];
    stopping.abort();
  });
}

// A failed write reaches its caller too. With no listener, it would also end the process with a stack trace.
for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {});

const status = await run(process.argv.slice(2), process, stopping.signal);
// Not process.exit, which would drop the output that a pipe has not yet taken.
// A server or a worker that a signal has drained is done.
process.exitCode = status === 0 ? 0 : (process.exitCode ?? status);
