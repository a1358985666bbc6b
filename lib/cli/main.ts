#!/usr/bin/env node
import { constants } from 'node:os';
import { run } from './run.js';

const controller = new AbortController();

/** One Ctrl-C can arrive twice: from the terminal, and passed on by npm or npx. */
const DUPLICATE_SIGNAL_MS = 500;
let stoppedAt = 0;

// The first signal lets the command save a checkpoint, and remove what it has half written. A second one exits at once.
for (const name of ['SIGINT', 'SIGTERM'] as const) {
  process.on(name, () => {
    if (controller.signal.aborted) {
      if (performance.now() - stoppedAt > DUPLICATE_SIGNAL_MS) process.exit();
      return;
    }
    stoppedAt = performance.now();
    process.exitCode = 128 + constants.signals[name];
    controller.abort();
  });
}

// A failed write is reported through its callback. With no listener, it would also end the process with a stack trace.
for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {});

const status = await run(process.argv.slice(2), process, controller.signal);
// process.exit() would drop the output that a pipe has not yet read.
// A server or a worker that has shut down cleanly after a signal exits with 0.
process.exitCode = status === 0 ? 0 : (process.exitCode ?? status);
