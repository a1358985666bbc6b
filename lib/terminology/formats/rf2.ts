import { append } from '../../data/multimap.js';
import { detach, listFirst } from '../../data/strings.js';
import { unquoted } from '../../data/tables/spreadsheet-text.js';
import { dataError } from '../../errors.js';
import { warn } from '../../io/notices.js';
import { forEachPaced } from '../../io/pace.js';
import { checkFilter, optionError, type TerminologyOptions } from '../options.js';
import type { ReleaseFile } from '../release.js';
import { SNOMED } from '../snomed.js';
import type { RetiredConcept, TerminologyConcept } from '../types.js';
import type { Reader } from './reader.js';
import { isInternationalRefset, refsetsOf } from './rf2-dialects.js';
import { Edition } from './rf2-edition.js';
import { filesOf, forEachActive, latestRows, RF2_TABLES } from './rf2-tables.js';

const FULLY_SPECIFIED_NAME = '900000000000003001';
const SYNONYM = '900000000000013009';
const PREFERRED = '900000000000548007';
const IS_A = '116680003';

const ASSOCIATIONS = new Map<string, 'replacedBy' | 'consider'>([
  ['900000000000527005', 'replacedBy'], // SAME AS
  ['900000000000526001', 'replacedBy'], // REPLACED BY
  ['900000000000523009', 'consider'], // POSSIBLY EQUIVALENT TO
  ['900000000000528000', 'consider'], // WAS A
  ['900000000000530003', 'consider'], // ALTERNATIVE
  ['1186921001', 'consider'], // POSSIBLY REPLACED BY
  ['1186924009', 'consider'], // PARTIALLY EQUIVALENT TO
]);

/**
 * Ranks each kind of description as a candidate for the concept's name. The highest rank wins. The
 * dialect's own reference sets rank from `preferred` upwards.
 */
const RANK = { foreignFullName: 0, synonym: 1, fullName: 2, preferredElsewhere: 3, preferred: 4 };

interface Description {
  conceptId: string;
  term: string;
  rank: number;
  /** The semantic tag of a fully specified name. */
  tag?: string;
}

export const readRf2: Reader = async (main, options, files) => {
  checkComplete(main, files, options);
  const edition = new Edition();
  const concepts = await latestRows(RF2_TABLES.concept, files, options, (_, module, file) => {
    edition.note(module, file);
    return true;
  });
  const descriptions = await readDescriptions(files, options, edition);
  const parents = await readParents(files, options);
  const successors = await readSuccessors(files, options);

  const live: TerminologyConcept[] = [];
  const retired: RetiredConcept[] = [];
  const place = ([id, { value: active }]: [string, { value?: boolean }]) => {
    const named = describe(id, descriptions.get(id) ?? []);
    descriptions.delete(id);
    if (active) live.push({ ...named, parents: parents.get(id) });
    else retired.push({ id, name: named.name, ...successors.get(id) });
  };
  await forEachPaced(concepts, place, options.signal);
  const version = options.version ?? (await edition.version(files, options));
  return { info: { name: 'SNOMED CT', system: SNOMED, version }, concepts: live, retired };
};

function checkComplete(main: ReleaseFile, files: ReleaseFile[], options: TerminologyOptions): void {
  for (const table of ['concept', 'description'] as const) {
    if (filesOf(RF2_TABLES[table], files).some(({ name }) => !name.includes('Delta'))) continue;
    const cause = `this release has no Snapshot or Full ${table} file, and a Delta cannot stand alone.`;
    throw dataError(main.path, undefined, `${cause} Name the folder of a whole SNOMED CT release.`);
  }
  const losses = { language: 'preferred terms are not known', relationship: 'concepts have no parents' };
  for (const table of ['language', 'relationship'] as const) {
    if (filesOf(RF2_TABLES[table], files).length > 0) continue;
    const message = `SNOMED CT: there is no ${table} file, so ${losses[table]}. Name the whole release's folder.`;
    warn(options, message);
  }
}

function describe(id: string, descriptions: Description[]): TerminologyConcept {
  const ranked = descriptions.toSorted((a, b) => b.rank - a.rank);
  const translated = ranked.filter(({ rank }) => rank !== RANK.foreignFullName);
  const [name = '', ...synonyms] = (translated.length > 0 ? translated : ranked).map(({ term }) => term);
  // The English tag wins, so that one `types` filter serves every translation.
  const tag = ranked.findLast((description) => description.tag)?.tag;
  return { id, name, synonyms, types: tag ? [tag] : [] };
}

/** The rank of each description that a language reference set prefers, and the ranks of the sets that were named. */
async function readPreferences(files: ReleaseFile[], options: TerminologyOptions) {
  const { language = 'en', languageRefsets = [] } = options;
  const refsets = [...languageRefsets, ...refsetsOf(language)];
  const rankAt = (place: number) => RANK.preferred + refsets.length - place;
  const present = new Set<string>();
  const members = await latestRows(RF2_TABLES.language, files, options, ([refset, id, acceptability]) => {
    if (!present.has(refset)) present.add(detach(refset));
    const place = refsets.indexOf(refset);
    if (place < 0 && isInternationalRefset(refset)) return undefined;
    const rank = place < 0 ? RANK.preferredElsewhere : rankAt(place);
    return acceptability === PREFERRED ? { id: detach(id), rank } : null;
  });
  checkFilter('languageRefsets', options, present);
  const preferences = new Map<string, number>();
  await forEachActive(members, options, ({ id, rank }) =>
    preferences.set(id, Math.max(rank, preferences.get(id) ?? 0)),
  );
  return { preferences, namedRanks: new Set(languageRefsets.map((_, place) => rankAt(place))) };
}

/** Active descriptions by concept. English full names stand in where a translation has gaps. */
async function readDescriptions(files: ReleaseFile[], options: TerminologyOptions, edition: Edition) {
  const [wanted] = (options.language ?? 'en').toLowerCase().split('-');
  const { preferences, namedRanks } = await readPreferences(files, options);
  const languages = new Set<string>();
  const select = (
    [concept, code, type, written]: string[],
    module: string,
    file: ReleaseFile,
  ): Description | undefined => {
    edition.note(module, file);
    const [language, text] = [code.trim().toLowerCase(), unquoted(written, /"/)];
    languages.add(language);
    const conceptId = detach(concept);
    if (type === SYNONYM && language === wanted) return { conceptId, term: detach(text), rank: RANK.synonym };
    if (type !== FULLY_SPECIFIED_NAME || (language !== wanted && language !== 'en')) return undefined;
    const [, term = text, tag] = text.match(/^(.+)\s\(([^()]+)\)\s*$/) ?? [];
    const rank = language === wanted ? RANK.fullName : RANK.foreignFullName;
    return { conceptId, term: detach(term), rank, tag: tag && detach(tag) };
  };
  const rows = await latestRows(RF2_TABLES.description, files, options, select);
  if (languages.size > 0 && !languages.has(wanted)) {
    const [file] = filesOf(RF2_TABLES.description, files);
    const cause = `${file.path} has no names in ${wanted}. Choose from ${listFirst(languages, 20)}.`;
    throw optionError('language', cause);
  }
  const byConcept = new Map<string, Description[]>();
  await forEachActive(rows, options, (description, id) => {
    if (description.rank === RANK.synonym) description.rank = preferences.get(id) ?? description.rank;
    namedRanks.delete(description.rank);
    append(byConcept, description.conceptId, description);
  });
  if (namedRanks.size === options.languageRefsets?.length) {
    const cause = `they prefer no name in ${wanted}. Give their language too, from ${listFirst(languages, 20)}.`;
    throw optionError('languageRefsets', cause);
  }
  return byConcept;
}

async function readParents(files: ReleaseFile[], options: TerminologyOptions) {
  const rows = await latestRows(RF2_TABLES.relationship, files, options, ([child, parent, , type]) =>
    type === IS_A ? { child: detach(child), parent: detach(parent) } : undefined,
  );
  const parents = new Map<string, string[]>();
  await forEachActive(rows, options, ({ child, parent }) => append(parents, child, parent));
  return parents;
}

async function readSuccessors(files: ReleaseFile[], options: TerminologyOptions) {
  const rows = await latestRows(RF2_TABLES.association, files, options, ([refset, id, target]) => {
    const link = ASSOCIATIONS.get(refset);
    return link && { link, id: detach(id), target: detach(target) };
  });
  const successors = new Map<string, { replacedBy: string[]; consider: string[] }>();
  await forEachActive(rows, options, ({ link, id, target }) => {
    const links = successors.get(id) ?? { replacedBy: [], consider: [] };
    links[link].push(target);
    successors.set(id, links);
  });
  return successors;
}
