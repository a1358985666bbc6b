import type { Entity, Span } from '../../data/annotated/types.js';
import { forEachPaced, pacer } from '../../io/pace.js';
import type { Encoder } from '../../model/encoder.js';
import type { Classify } from '../labelling/labeller.js';
import { decodeEntities } from './tags.js';
import { type Windowed, windowsOf } from './windows.js';

export interface FoundEntity extends Entity {
  text: string;
  /** The probability of its least sure word's tag. It is not calibrated. */
  confidence: number;
}

export interface Reading {
  words: Span[];
  /** Each word's, by tag. */
  probabilities: Float32Array[];
  entities: FoundEntity[];
}

export async function findEntities(
  texts: string[],
  labels: readonly string[],
  encoder: Encoder,
  classify: Classify,
): Promise<Reading[]> {
  const windowed: Windowed[] = [];
  const pace = pacer();
  for (const text of texts) {
    await pace();
    windowed.push(await windowsOf(text, encoder));
  }
  const results = await classify(windowed.flatMap(({ windows }) => windows));
  const readings: Reading[] = [];
  let end = 0;
  for (const [index, { words, windows }] of windowed.entries()) {
    await pace();
    const probabilities: Float32Array[] = [];
    end += windows.length;
    await forEachPaced(results.slice(end - windows.length, end), (flat) => {
      for (let at = 0; at < flat.length; at += labels.length)
        probabilities.push(flat.subarray(at, at + labels.length));
    });
    const found = await decodeEntities(words, probabilities, labels);
    const entities = found.map((entity) => ({
      text: texts[index].slice(entity.start, entity.end),
      ...entity,
    }));
    readings.push({ words, probabilities, entities });
  }
  return readings;
}
