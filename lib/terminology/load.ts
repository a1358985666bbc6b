import { BertmcnError, invalidCall, throwIfAborted } from '../errors.js';
import { describe, isIterable, parseOptions } from '../options.js';
import { applyFilters } from './filter.js';
import { checkedConcepts } from './items.js';
import { rejectInapplicable, type TerminologyOptions, terminologyOptionsSchema } from './options.js';
import { buildTerminology, Terminology } from './terminology.js';
import type { TerminologyConcept } from './types.js';

export type { TerminologyOptions } from './options.js';

/** A file, a folder, a zip file, `'hpo'`, `'mondo'` or `'medical'`; a loaded terminology; or the concepts themselves. */
export type TerminologySource =
  string | Terminology | Iterable<TerminologyConcept> | AsyncIterable<TerminologyConcept>;

/**
 * Reads a terminology: UMLS, SNOMED CT, MedDRA, OBO, OBO Graphs JSON, a FHIR CodeSystem or a table.
 * The format is found from the content. `'hpo'` and `'mondo'` are downloaded once, unless such a path exists.
 *
 * Rejects with `NOT_FOUND`, `BAD_DATA`, `INVALID_OPTION`, `LIMIT_EXCEEDED`, `DOWNLOAD_FAILED` or `ABORTED`.
 *
 * @example
 * const phenotypes = await loadTerminology('hpo', { subtree: ['HP:0000118'] });
 * const symptoms = await loadTerminology('2024AA/META', { sources: ['SNOMEDCT_US'], types: ['T184'] });
 */
export async function loadTerminology(
  source: TerminologySource,
  options?: TerminologyOptions,
): Promise<Terminology> {
  const settings = parseOptions('loadTerminology', terminologyOptionsSchema, options);
  throwIfAborted(settings.signal);
  if (typeof source !== 'string' || source === '')
    return applyFilters(await adopt(source, settings), settings);
  const { readNamed } = await import('./read-named.js');
  return applyFilters(await readNamed(source, settings), settings);
}

async function adopt(source: unknown, options: TerminologyOptions): Promise<Terminology> {
  if (!(source instanceof Terminology || isIterable(source))) {
    const expected = "a path, 'hpo', 'mondo', a Terminology or an iterable of concepts";
    throw invalidCall('loadTerminology', `expected ${expected}, but got ${describe(source)}.`);
  }
  rejectInapplicable(options, undefined);
  if (source instanceof Terminology) return source;
  const { system, version } = options;
  const terminology = await buildTerminology(
    { system, version },
    checkedConcepts(source, options),
    [],
    options,
  );
  if (terminology.concepts.length > 0) return terminology;
  throw new BertmcnError('BAD_DATA', 'The terminology has no concepts. Give at least one { id, name }.');
}
