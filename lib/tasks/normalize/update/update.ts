import { z } from 'zod';
import { type ColumnOptions, readExamples, tableOptionsShape } from '../../../data/examples.js';
import { BertmcnError } from '../../../errors.js';
import { parseOptions, progressOptionsShape } from '../../../options.js';
import type { ProgressOptions } from '../../../progress.js';
import type { TerminologySource } from '../../../terminology/load.js';
import { fingerprint } from '../../../tokenizer/keys.js';
import { Catalog } from '../catalog.js';
import { buildHead } from '../head-builder.js';
import { mergePhrases, NO_CONCEPT, type Phrase, resolveKnownPhrases } from '../phrases.js';
import { type ExactTables, type Examples, readOverrides, reportSharedNames } from '../predict/exact.js';
import { shareRanker } from '../predict/ranker.js';
import { examplesSchema, terminologySchema } from '../sources.js';
import { calibrationOf, identify, type ModelState, markStale } from '../state.js';
import { readCodings } from './codings.js';
import { nextContested } from './contested.js';
import {
  affectedCodings,
  affectedExamples,
  affectedOverrides,
  affectedSynonyms,
  compareReleases,
  type UpdateReport,
} from './report.js';
import { carryRows } from './rows.js';
import { nextTerminology, type Successor, successorIn } from './terminology.js';

/** The column options apply to `examples` and `codings`. */
export interface UpdateOptions extends ColumnOptions, ProgressOptions {
  /** The terminology's next release. Your own added concepts, synonyms and retirements carry over. */
  terminology?: TerminologySource;
  /** Concepts of your own. */
  add?: TerminologySource;
  /** The ids of concepts that are no longer to be answered. */
  retire?: string[];
  /** More names, as `{ text, concept }`. */
  synonyms?: Examples;
  /** New or corrected examples. Each replaces what was learnt for its phrase, which is answered so from now on. */
  examples?: Examples;
  /** More overrides. Each replaces an earlier one for its phrase. */
  overrides?: Examples;
  /** The phrases whose overrides end. */
  removeOverrides?: string[];
  /** Phrases that were coded earlier, such as the output of `bertmcn predict`, for the report to check. */
  codings?: Examples;
  /** Moves a retired concept's examples, synonyms and overrides to its replacement, where it has just one. Default `false`. */
  followReplacements?: boolean;
}

export const updateSchema = z.strictObject({
  terminology: terminologySchema,
  add: terminologySchema,
  retire: z.array(z.string().min(1)).optional(),
  synonyms: examplesSchema,
  examples: examplesSchema,
  overrides: examplesSchema,
  removeOverrides: z.array(z.string()).optional(),
  codings: examplesSchema,
  followReplacements: z.boolean().optional(),
  ...tableOptionsShape,
  ...progressOptionsShape,
});

async function nextExactTables(
  { overrides, corrections, contested }: ExactTables,
  catalog: Catalog,
  { phrases, successorOf }: { phrases: Phrase[]; successorOf: Successor },
  options: UpdateOptions,
): Promise<ExactTables> {
  const follow = (ids: string[]) => [...new Set(ids.map((id) => successorOf(id) ?? id))];
  const next: ExactTables = {
    overrides: new Map(
      [...overrides].map(([key, { text, concepts }]) => [key, { text, concepts: follow(concepts) }]),
    ),
    corrections: new Map([...corrections].map(([key, concepts]) => [key, follow(concepts)])),
    contested,
  };
  for (const [index, text] of (options.removeOverrides ?? []).entries()) {
    if (next.overrides.delete(fingerprint(text))) continue;
    throw new BertmcnError(
      'INVALID_OPTION',
      `update: option 'removeOverrides': the phrase at index ${index} has no override.`,
    );
  }
  for (const entry of options.overrides ? await readOverrides(options.overrides, catalog, options) : [])
    next.overrides.set(...entry);
  for (const { key, votes, line } of await mergePhrases(phrases, 'key')) {
    const most = Math.max(...votes.values());
    const labels = [...votes.keys()].filter((label) => votes.get(label) === most && label !== NO_CONCEPT);
    const ids = labels.map((label) => catalog.concepts[label].id);
    next.corrections.set(key, ids);
    if ((next.overrides.get(key)?.concepts ?? ids).join() === ids.join()) continue;
    const message = `The example on line ${line} disagrees with an override, which wins. Use removeOverrides to end it.`;
    options.onProgress?.({ type: 'notice', level: 'warning', message });
  }
  return next;
}

/** The parts of the updated model, with a share of the encoder and a head of their own. */
export async function updateParts(
  parts: ModelState,
  given: unknown,
): Promise<{ parts: ModelState; report: UpdateReport }> {
  const options: UpdateOptions = parseOptions('update', updateSchema, given);
  const { encoder, head, calibrations } = parts;
  const calibration = calibrationOf(parts);
  const { signal, onProgress } = options;
  if (head.kind === 'classifier' && options.add) {
    throw new BertmcnError(
      'UNSUPPORTED',
      "update: a classifier cannot take new concepts. Train it again, or use head 'concept'.",
    );
  }
  const before = parts.catalog.terminology;
  const { terminology: after, edits } = await nextTerminology(before, parts.edits, options);
  const catalog = after === before ? parts.catalog : await Catalog.of(after, signal);
  if (after !== before) await reportSharedNames(catalog, options);
  const successorOf = successorIn(after, options);

  const phrases = options.examples
    ? await resolveKnownPhrases(await readExamples(options.examples, options), catalog)
    : [];
  const codings = options.codings && (await readCodings(options.codings, options));
  const exact = await nextExactTables(parts.exact, catalog, { phrases, successorOf }, options);
  const reranks = after !== before || phrases.length > 0;
  const carried = reranks ? await carryRows(parts, catalog, { phrases, successorOf }, options) : undefined;
  if (carried) exact.contested = await nextContested(parts, catalog, { carried, phrases }, options);
  const plan = {
    kind: head.kind,
    catalog,
    source: head.tensors,
    copies: carried?.copies,
    examples: phrases,
    earlier: head,
  };
  await using nextHead = reranks ? await buildHead(encoder, plan, options) : head.share();

  const stale = calibration !== undefined && (calibration.stale || reranks);
  if (stale) {
    const message =
      'The calibration is stale: it was measured before this update. Run calibrate on the new model.';
    onProgress?.({ type: 'notice', level: 'warning', message });
  }
  const transition = { before, after, successorOf };
  const report: UpdateReport = {
    ...(await compareReleases(before, after)),
    overrides: affectedOverrides(parts.exact.overrides, transition),
    synonyms: affectedSynonyms(parts.edits.synonyms, transition),
    codings: codings ? await affectedCodings(codings, transition, options) : [],
    examples: affectedExamples(carried?.examples ?? [], parts.exact.corrections, transition),
    staleCalibration: stale,
  };
  const changes = {
    head: nextHead,
    catalog,
    exact,
    edits,
    exampleTexts:
      parts.exampleTexts &&
      new Map([...parts.exampleTexts, ...phrases.map(({ key, text }) => [key, text] as const)]),
    calibrations: reranks ? markStale(calibrations) : calibrations,
  };
  const next = await identify({ ...parts, ...changes }, signal);
  return { parts: shareRanker(next), report };
}
