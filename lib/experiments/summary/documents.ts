// Turns a prediction or a post, as JSON or as an object, into the rows that `annotate`'s table would have for it.
import { z } from 'zod';
import { type Cell, cellText } from '../../data/tables/cell.js';
import { dataError } from '../../errors.js';
import { linkCells } from '../../terminology/crosswalk/columns.js';

const code = z.object({ id: z.string(), name: z.string().optional() });
const flag = z.boolean().nullish();
const word = z.string().nullish();

/** An annotated post gives a concept as one id or several, and a prediction as an object. */
const mentionSchema = z.object({
  ...{
    text: word,
    expanded: word,
    status: word,
    modelId: word,
    start: z.int().optional(),
    end: z.int().optional(),
  },
  ...{ negated: flag, uncertain: flag, hypothetical: flag, historical: flag, watched: flag },
  ...{ subject: word, kind: word, type: word, role: word, severity: word, outcome: word, dose: word },
  unsupportedLanguage: flag,
  concept: z.union([code, z.string(), z.array(z.string())]).nullish(),
  preferredTerm: z.object({ concept: code.nullable() }).optional(),
  drugs: z.array(z.int().min(0)).optional(),
  xrefs: z.array(z.string()).optional(),
  mapped: z.array(code).optional(),
  ancestors: z.array(code).optional(),
});

const postSchema = z.object({
  text: word,
  fields: z.record(z.string(), z.custom<Cell | undefined>()).nullish(),
  mentions: z.array(mentionSchema),
});

type Found = z.output<typeof mentionSchema>;

export interface Flattened {
  fields: Map<string, string>;
  /** For each mention, its cells by the names of their columns. A post with none has one empty row. */
  rows: Record<string, Cell | undefined>[];
}

function conceptOf({ concept }: Found): { id: string; name?: string } | undefined {
  if (typeof concept === 'string' || Array.isArray(concept)) return { id: [concept].flat().join(' | ') };
  return concept ?? undefined;
}

function rowOf(mention: Found, all: Found[], text: string): Flattened['rows'][number] {
  const wordsOf = (one: Found) => one.expanded ?? one.text ?? text.slice(one.start, one.end);
  const drugs = (mention.drugs ?? []).flatMap((index) => all[index] ?? []);
  const concept = conceptOf(mention);
  return {
    ...mention,
    ...linkCells(mention),
    mention: wordsOf(mention),
    concept_id: concept?.id,
    concept_name: concept?.name,
    status: mention.status ?? (mention.concept === undefined ? 'unsure' : 'reviewed'),
    pt_id: mention.preferredTerm?.concept?.id,
    pt_name: mention.preferredTerm?.concept?.name,
    drug_ids: drugs.map((drug) => conceptOf(drug)?.id.split('|')[0] ?? '').join('|'),
    drug_names: drugs.map((drug) => conceptOf(drug)?.name ?? wordsOf(drug)).join('|'),
    model_id: mention.modelId,
    unsupported_language: mention.unsupportedLanguage,
  };
}

export function isPrediction(item: unknown): boolean {
  return 'status' in Object(item) && 'concept' in Object(item);
}

export function flatten(item: unknown, file: string, line: number): Flattened {
  const post = Array.isArray(item) ? { mentions: item } : isPrediction(item) ? { mentions: [item] } : item;
  const { data, error } = postSchema.safeParse(post);
  if (error) {
    const [{ path, message }] = error.issues;
    const cause = `expected a prediction, or a post with its mentions. At '${path.join('.')}': ${message}.`;
    throw dataError(file, line, cause);
  }
  const { fields, mentions, text } = data;
  return {
    fields: new Map(Object.entries(fields ?? {}).map(([name, value]) => [name, cellText(value ?? null)])),
    rows: mentions.length > 0 ? mentions.map((mention) => rowOf(mention, mentions, text ?? '')) : [{}],
  };
}
