// Public functions whose code is imported when they are called, so that a program which only predicts starts sooner.
import { snapshot } from '../options.js';
import type { ProgressOptions } from '../progress.js';
import type { CrosswalkOptions } from './crosswalk/crosswalk.js';
import type { Crosswalk } from './crosswalk/types.js';
import type { TerminologySource } from './load.js';
import type { MedicalMatch } from './medical/matches.js';

/**
 * Prepares to give concepts their cross-references, their codes in your own map, and their chosen ancestors.
 * Rejects with `INVALID_OPTION` for a prefix or an ancestor that the terminology lacks, and `BAD_DATA` for a bad map.
 *
 * @example
 * const linksOf = await loadCrosswalk({ terminology: model.terminology, xrefs: ['UMLS'], rollUp: ['systems'] });
 * const { xrefs, ancestors } = linksOf((await model.predict('head spinning')).concept?.id);
 */
export async function loadCrosswalk(options: CrosswalkOptions): Promise<Crosswalk> {
  const given = snapshot(options);
  return (await import('./crosswalk/crosswalk.js')).loadCrosswalk(given);
}

/**
 * Lists the concepts of a terminology to which `train` lends synonyms and lay phrases. Give the ids of any wrong
 * matches to `train` as `lendExcept`. Rejects as `loadTerminology` does.
 *
 * @example
 * for (const { name, match, by } of await listMatches('concepts.csv')) console.log(name, match.name, by);
 */
export async function listMatches(
  source: TerminologySource,
  options?: ProgressOptions,
): Promise<MedicalMatch[]> {
  const given = snapshot(options);
  return (await import('./medical/matches.js')).listMatches(source, given);
}
