import type { AnnotatedText, Entity } from '../../data/annotated/types.js';
import { forEachPaced } from '../../io/pace.js';
import { type F1Scores, LabelTally } from '../shared/labelling/scores.js';

type Quoted = Entity & { text: string };

/** An entity is right if its start, end and type all are. The overall scores count all entities alike. */
export interface TagEvaluation extends F1Scores {
  /** Texts. */
  examples: number;
  macroF1: number;
  byType: Record<string, F1Scores>;
  /** Expected types that the model does not have. Their entities count as missed. */
  unknownTypes: string[];
  /** Every text that is not wholly right. `index` is its place among the texts, from 0. */
  errors: { index: number; source: string; line: number; missed: Quoted[]; spurious: Quoted[] }[];
}

export function entityKey({ start, end, type }: Entity): string {
  return `${start}-${end} ${type}`;
}

export async function scoreEntities(
  texts: AnnotatedText[],
  found: { entities: Entity[] }[],
  labels: readonly string[],
): Promise<TagEvaluation> {
  const tally = new LabelTally();
  const errors: TagEvaluation['errors'] = [];
  await forEachPaced(texts, ({ text, entities, source, line }, index) => {
    const given = found[index].entities;
    const outside = (some: Entity[], others: Entity[]) => {
      const keys = new Set(others.map(entityKey));
      return some.filter((entity) => !keys.has(entityKey(entity)));
    };
    const [missed, spurious] = [outside(entities, given), outside(given, entities)];
    for (const { type } of entities) tally.add(type, 'expected');
    for (const { type } of given) tally.add(type, 'given');
    for (const { type } of outside(entities, missed)) tally.add(type, 'right');
    const quote = ({ start, end, type }: Entity) => ({ text: text.slice(start, end), start, end, type });
    if (missed.length + spurious.length > 0)
      errors.push({ index, source, line, missed: missed.map(quote), spurious: spurious.map(quote) });
  });
  const byType = tally.byLabel();
  const unknownTypes = Object.keys(byType).filter((type) => !labels.includes(`B-${type}`));
  return {
    examples: texts.length,
    ...tally.overall(),
    macroF1: tally.macroF1(),
    byType,
    unknownTypes,
    errors,
  };
}
