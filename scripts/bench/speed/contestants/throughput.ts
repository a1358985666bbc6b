// Times any contestant that maps phrases to their top five concepts.
import { now, peakMegabytes, type Sample } from './protocol.js';

export interface ThroughputJob {
  phrases: string[];
  threads: number;
  /** Whole passes are timed until this much has gone by. */
  seconds: number;
  /** Our fp32 vectors of some phrases. */
  reference?: { text: string; vector: number[] }[];
}

export interface ThroughputSample extends Sample {
  /** The mean cosine between the contestant's vectors and the reference. */
  agreement?: number;
}

export interface Contestant {
  predict(phrases: string[]): Promise<unknown[]>;
  embed(phrases: string[]): Promise<Float32Array[]>;
}

async function rate({ predict }: Contestant, phrases: string[], seconds: number): Promise<number> {
  const start = now();
  let done = 0;
  do done += (await predict(phrases)).length;
  while (now() - start < seconds);
  return done / (now() - start);
}

async function agreementOf({ embed }: Contestant, reference: Required<ThroughputJob>['reference']) {
  const vectors = await embed(reference.map(({ text }) => text));
  const cosines = reference.map(({ vector }, row) =>
    vector.reduce((sum, value, column) => sum + value * vectors[row][column], 0),
  );
  return cosines.reduce((sum, cosine) => sum + cosine) / cosines.length;
}

export async function measureThroughput(
  { phrases, seconds, reference }: ThroughputJob,
  open: () => Promise<Contestant>,
): Promise<ThroughputSample> {
  const start = now();
  const contestant = await open();
  await contestant.predict(phrases.slice(0, 1));
  const loadSeconds = now() - start;
  // V8 takes some thousands of calls to optimize, and its compiler's threads compete for the cores meanwhile.
  await rate(contestant, phrases, 3 * seconds);
  return {
    value: await rate(contestant, phrases, seconds),
    loadSeconds,
    peakMegabytes: peakMegabytes(),
    agreement: reference && (await agreementOf(contestant, reference)),
  };
}
