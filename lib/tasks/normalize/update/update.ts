import { BertmcnError, calledAs, invalidOption, msg, option } from '../../../errors.js';
import { warn } from '../../../io/notices.js';
import { parseOptions } from '../../../options.js';
import { fingerprint } from '../../../tokenizer/keys.js';
import { Catalog } from '../catalog.js';
import { buildIndex } from '../index-builder.js';
import { lendAgain } from '../lending.js';
import { descendFrom } from '../lineage.js';
import { idsByPhrase, mergePhrases, NO_CONCEPT, type Phrase } from '../phrases.js';
import { stalePosts } from '../posts/calibration.js';
import { type ExactTables, readOverrides, reportSharedNames } from '../predict/exact.js';
import { shareRanker } from '../predict/ranker.js';
import { calibrationOf, type ModelState, markStale, withModelId } from '../state.js';
import { readCodings } from './codings.js';
import { nextContested } from './contested.js';
import { checkCorrections, readCorrections } from './corrections.js';
import { type UpdateOptions, updateSchema } from './options.js';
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
    throw invalidOption('update', 'removeOverrides', `the phrase at index ${index} has no override.`);
  }
  for (const entry of options.overrides ? await readOverrides(options.overrides, catalog, options) : [])
    next.overrides.set(...entry);
  for (const { key, votes, line } of await mergePhrases(phrases, 'key')) {
    const most = Math.max(...votes.values());
    const labels = [...votes.keys()].filter((label) => votes.get(label) === most && label !== NO_CONCEPT);
    const ids = labels.map((label) => catalog.concepts[label].id);
    next.corrections.set(key, ids);
    if ((next.overrides.get(key)?.concepts ?? ids).join() === ids.join()) continue;
    const message = msg`The example on line ${line} disagrees with an override, which wins. Use ${option('removeOverrides')} to end it.`;
    warn(options, message);
  }
  return next;
}

function countChanges(before: ModelState, after: ModelState, report: UpdateReport) {
  const [old, next] = [before.exact.overrides, after.exact.overrides];
  const isChanged = (key: number) => old.get(key)?.concepts.join() !== next.get(key)?.concepts.join();
  return {
    corrections: report.corrections ?? 0,
    overrides: [...new Set([...old.keys(), ...next.keys()])].filter(isChanged).length,
    synonyms: after.edits.synonyms.length - before.edits.synonyms.length,
    added: report.added.length,
    retired: report.retired.length,
    changed: report.changed.length,
  };
}

/** The updated model and a report of what changed. The caller owns a share of the model's tensors. */
export async function updateState(
  state: ModelState,
  given: unknown,
): Promise<{ state: ModelState; report: UpdateReport }> {
  const options: UpdateOptions = parseOptions('update', updateSchema, given);
  const { kind, encoder, index, calibrations, postCalibration } = state;
  const calibration = calibrationOf(state);
  const { signal } = options;
  if (!kind.indexesTexts && options.add) {
    throw new BertmcnError(
      'UNSUPPORTED',
      msg`${calledAs('update')}a classifier cannot take new concepts. Train it again, or use ${option('head', 'concept')}.`,
      { option: 'add' },
    );
  }
  const before = state.catalog.terminology;
  const { terminology: after, edits } = await nextTerminology(before, state.edits, options);
  const catalog = after === before ? state.catalog : await Catalog.of(after, signal);
  if (after !== before) await reportSharedNames(catalog, options);
  const successorOf = successorIn(after, options);

  const phrases = await readCorrections(catalog, options);
  const codings = options.codings && (await readCodings(options.codings, options));
  const exact = await nextExactTables(state.exact, catalog, { phrases, successorOf }, options);
  const reindexes = after !== before || phrases.length > 0;
  const carried = reindexes ? await carryRows(state, catalog, { phrases, successorOf }, options) : undefined;
  if (carried) exact.contested = await nextContested(state, catalog, { carried, phrases }, options);
  const lent = reindexes ? await lendAgain(state, catalog, phrases, signal) : undefined;
  const balance = state.training.balance === true;
  const plan = {
    kind,
    catalog,
    source: index,
    copies: carried?.copies,
    examples: phrases,
    earlier: index,
    lent,
    balance,
  };
  await using nextIndex = reindexes ? await buildIndex(encoder, plan, options) : index.share();

  const stale = [calibration, postCalibration].some((one) => one && (one.stale || reindexes));
  if (stale) {
    const message =
      'The calibration is stale: it was measured before this update. Run calibrate on the new model.';
    warn(options, message);
  }
  const transition = { before, after, successorOf };
  const report: UpdateReport = {
    ...(phrases.length > 0 && (await checkCorrections(state, { catalog, exact }, phrases, options))),
    ...(await compareReleases(before, after)),
    overrides: affectedOverrides(state.exact.overrides, transition),
    synonyms: affectedSynonyms(state.edits.synonyms, transition),
    codings: codings ? await affectedCodings(codings, transition, options) : [],
    examples: affectedExamples(carried?.examples ?? [], state.exact.corrections, transition),
    staleCalibration: stale,
  };
  const changes = {
    index: nextIndex,
    catalog,
    exact,
    edits,
    exampleTexts:
      state.exampleTexts &&
      new Map([...state.exampleTexts, ...phrases.map(({ key, text }) => [key, text] as const)]),
    exampleIds: new Map([
      ...(state.exampleIds ?? []),
      ...(await idsByPhrase(phrases, ({ example }) => example)),
    ]),
    calibrations: reindexes ? markStale(calibrations) : calibrations,
    postCalibration: reindexes ? stalePosts(postCalibration) : postCalibration,
  };
  const next = await withModelId({ ...state, ...changes }, signal);
  if (next.modelId !== state.modelId)
    next.lineage = descendFrom(state, 'update', countChanges(state, next, report));
  return { state: shareRanker(next), report };
}
