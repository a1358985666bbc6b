import { z } from 'zod';
import type { Details, Span } from '../../data/annotated/types.js';
import { columnsCalled } from '../../data/tables/column-options.js';
import { cellAt, isBlank } from '../../data/tables/row.js';
import { openTable } from '../../data/tables/table.js';
import { dataError } from '../../errors.js';
import { type PredictOptions, predictSchema } from '../shared/prediction.js';
import { Annotator } from './annotator/annotator.js';
import { type Cues, cuesSchema } from './rules/cues.js';

/** The interface that `annotate` needs of a tagger. A model from `train({ task: 'tag' })` implements it. */
export interface MentionTagger {
  predict(
    text: string,
    options?: { signal?: AbortSignal },
  ): Promise<{ entities: (Span & { type?: string; confidence?: number })[] }>;
}

export interface AnnotateOptions extends PredictOptions {
  /**
   * Finds the mentions and says what the text says of them. `true` is the shipped annotator, and `false` searches for
   * the model's names and applies cue rules. Default: `info.annotator`.
   */
  annotator?: Annotator | boolean;
  /** Gives the mentions' spans and types, in place of the annotator or the search. */
  tagger?: MentionTagger;
  /** With a tagger: only its entities of these types. */
  entityTypes?: string[];
  /** Default: findings, and drugs too if the model has any. */
  kinds?: Details['kind'][];
  /** The concepts that, with their descendants, make a mention `watched`. Default: serious events. */
  watch?: string[];
  /** Long forms by abbreviation. A definition in the text takes precedence. */
  abbreviations?: Record<string, string>;
  /** More words that mark a mention as negated, uncertain, historical or somebody else's. */
  cues?: Cues;
  /**
   * Searches for the model's names, without the annotator. It is the cosine to a name or an example that words need to
   * count as a mention. 1 finds only exact matches. The search's default is 0.8.
   */
  minResemblance?: number;
}

export const annotateSchema = predictSchema.extend({
  annotator: z
    .custom<Annotator | boolean>(
      (value) => typeof value === 'boolean' || value instanceof Annotator,
      'expected an annotator, true or false',
    )
    .optional(),
  tagger: z
    .custom<MentionTagger>(
      (value) =>
        typeof Object(value).predict === 'function' &&
        (Object(value).info?.task ?? 'tag') === 'tag' &&
        !('concept' in Object(value)),
      'expected a tagger',
    )
    .optional(),
  entityTypes: z.array(z.string().min(1)).min(1).optional(),
  kinds: z
    .array(z.enum(['finding', 'drug']))
    .min(1)
    .optional(),
  watch: z.array(z.string().min(1)).optional(),
  abbreviations: z.record(z.string().trim().min(1), z.string().trim().min(1).max(1000)).optional(),
  cues: cuesSchema.optional(),
  minResemblance: z.number().gt(0).max(1).optional(),
});

const SHORT_NAMES = ['abbreviation', 'abbr', 'short', 'short form', 'acronym'];
const LONG_NAMES = ['long', 'long form', 'expansion', 'meaning', 'full form'];

/** Reads a table of abbreviations and long forms. With no known header, it must have just those, in that order. */
export async function readAbbreviations(file: string, signal?: AbortSignal): Promise<Record<string, string>> {
  const headerNames = [...SHORT_NAMES, ...LONG_NAMES];
  const table = await openTable(file, { headerNames, severalColumns: true, signal });
  const named = [SHORT_NAMES, LONG_NAMES].flatMap((names) =>
    names.flatMap((name) => columnsCalled(table.columns, name)).slice(0, 1),
  );
  const forms = new Map<string, string>();
  for await (const row of table.rows) {
    if (isBlank(row)) continue;
    const cells = named.length === 2 ? named.map((column) => cellAt(row, column)) : row.cells;
    const [short, long, ...others] = cells.map((cell) => cell.replace(/\s+/g, ' ').trim()).filter(Boolean);
    if (!long || others.length > 0 || short.length > long.length) {
      throw dataError(file, row.line, 'expected two cells: an abbreviation, and then its long form.');
    }
    if ((forms.get(short) ?? long) !== long)
      throw dataError(file, row.line, `'${short}' has another long form above. Keep one.`);
    forms.set(short, long);
  }
  return Object.fromEntries(forms);
}
