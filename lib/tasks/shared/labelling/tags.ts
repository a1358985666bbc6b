// Tags are numbered: 0 is O, and type t has 2t + 1 for B and 2t + 2 for I.

import type { Entity, Span } from '../../../data/annotated/types.js';
import { forEachPaced } from '../../../io/pace.js';

export function tagNames(types: string[]): string[] {
  return ['O', ...types.flatMap((type) => [`B-${type}`, `I-${type}`])];
}

/** A word has one tag, so of entities that overlap, the longest is kept; of equal ones, the first. */
export function withoutOverlaps(entities: Entity[], textLength: number): Entity[] {
  const taken = new Uint8Array(entities.length > 1 ? textLength : 0);
  const kept = entities
    .toSorted((a, b) => b.end - b.start - (a.end - a.start) || a.start - b.start)
    .filter(({ start, end }) => !taken.subarray(start, end).includes(1) && taken.fill(1, start, end));
  return kept.sort((a, b) => a.start - b.start);
}

/** Each word's tag. The entities must be in order and not overlap. A type that is not among `labels` gives -1. */
export function tagsOf(words: Span[], entities: Entity[], labels: string[]): number[] {
  let [current, last] = [0, -1];
  return words.map(({ start, end }) => {
    while (current < entities.length && entities[current].end <= start) current++;
    if (current === entities.length || entities[current].start >= end) return 0;
    const tag = labels.indexOf(`${last === current ? 'I' : 'B'}-${entities[current].type}`);
    last = current;
    return tag;
  });
}

/** The most probable tags in which every I continues an entity of its own type (Viterbi's algorithm). */
export async function bestTags(probabilities: Float32Array[]): Promise<number[]> {
  const count = probabilities[0]?.length ?? 1;
  const before = new Uint16Array(probabilities.length * count);
  let scores: number[] = Array.from({ length: count }, (_, tag) => (tag === 0 ? 0 : -Infinity));
  const bestOf = (all: number[]) => all.indexOf(Math.max(...all));
  await forEachPaced(probabilities, (row, word) => {
    const best = bestOf(scores);
    scores = scores.map((own, tag, all) => {
      const isInside = tag > 0 && tag % 2 === 0;
      const from = !isInside ? best : own > all[tag - 1] ? tag : tag - 1;
      before[word * count + tag] = from;
      return all[from] + Math.log(Math.max(row[tag], 1e-30));
    });
  });
  const tags = new Array<number>(probabilities.length);
  for (let word = tags.length - 1, tag = bestOf(scores); word >= 0; tag = before[word-- * count + tag])
    tags[word] = tag;
  return tags;
}

/** An entity's confidence is that of its least sure word. */
export async function decodeEntities(
  words: Span[],
  probabilities: Float32Array[],
  labels: readonly string[],
): Promise<(Entity & { confidence: number })[]> {
  const entities: (Entity & { confidence: number })[] = [];
  await forEachPaced(await bestTags(probabilities), (tag, word) => {
    if (tag === 0) return;
    const confidence = probabilities[word][tag];
    if (tag % 2 === 1) return void entities.push({ ...words[word], type: labels[tag].slice(2), confidence });
    const entity = entities[entities.length - 1];
    Object.assign(entity, { end: words[word].end, confidence: Math.min(entity.confidence, confidence) });
  });
  return entities;
}
