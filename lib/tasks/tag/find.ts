import type { Entity, Span } from '../../data/annotated/types.js';
import { forEachPaced, pacer } from '../../io/pace.js';
import type { SequenceClassifier } from '../shared/labelling/sequences.js';
import { decodeEntities } from '../shared/labelling/tags.js';
import { type Windowed, windowsOf } from '../shared/labelling/windows.js';

export interface FoundEntity extends Entity {
  text: string;
  /** The probability of its least sure word's tag. It is not calibrated. */
  confidence: number;
}

interface TaggingResult {
  words: Span[];
  /** For each word, the probability of each tag. */
  probabilities: Float32Array[];
  entities: FoundEntity[];
}

export async function findEntities(
  texts: string[],
  classifier: SequenceClassifier,
): Promise<TaggingResult[]> {
  const { labels, classify } = classifier;
  const windowed: Windowed[] = [];
  const pace = pacer();
  for (const text of texts) {
    await pace();
    windowed.push(await windowsOf(text, classifier));
  }
  const results = await classify(windowed.flatMap(({ windows }) => windows));
  const tagged: TaggingResult[] = [];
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
    tagged.push({ words, probabilities, entities });
  }
  return tagged;
}
