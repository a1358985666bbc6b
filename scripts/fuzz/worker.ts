// Reads the inputs on a thread that can be stopped, and says which of them reach new code.
import { Session } from 'node:inspector/promises';
import { parentPort } from 'node:worker_threads';
import type { Input } from './targets.js';

export type Request = { reader: Input['reader']; path: string } | 'coverage';

export interface Reply {
  fault?: string;
  /** The code ranges of lib/ that this thread has covered for the first time since the last request. */
  reached?: string[];
}

const MOST_BUFFER_BYTES = 2 ** 29;

const session = new Session();
session.connect();
await session.post('Profiler.enable');
await session.post('Profiler.startPreciseCoverage', { callCount: true, detailed: true });
// V8 counts blocks only in code that is compiled from here on.
const { findFailure } = await import('./targets.js');
const lib = new URL('../../lib/', import.meta.url).href;
const seen = new Set<string>();

/** Lists newly covered offsets. V8 reports nested ranges, so the innermost range at each boundary decides. */
async function newlyReached(): Promise<string[]> {
  const { result } = await session.post('Profiler.takePreciseCoverage');
  const reached = result
    .filter(({ url }) => url.startsWith(lib))
    .flatMap(({ url, functions }) =>
      functions.flatMap(({ ranges }) =>
        ranges
          .flatMap(({ startOffset, endOffset }) => [startOffset, endOffset])
          .filter((at) => ranges.findLast((range) => range.startOffset <= at && at < range.endOffset)?.count)
          .map((at) => `${url}:${at}`),
      ),
    )
    .filter((stretch) => !seen.has(stretch));
  for (const stretch of reached) seen.add(stretch);
  return reached;
}

async function answer(request: Request): Promise<Reply> {
  if (request === 'coverage') return { reached: await newlyReached() };
  const before = process.memoryUsage().arrayBuffers;
  const fault = await findFailure(request.reader, request.path);
  const isHuge = process.memoryUsage().arrayBuffers - before > MOST_BUFFER_BYTES;
  return { fault: isHuge ? 'A huge allocation' : fault };
}

parentPort?.on('message', async (request: Request) => parentPort?.postMessage(await answer(request)));
parentPort?.postMessage({});
