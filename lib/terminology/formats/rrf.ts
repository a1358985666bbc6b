import { detach, listFirst } from '../../data/strings.js';
import { dataError } from '../../errors.js';
import { LIMITS } from '../../limits.js';
import { checkFilter, optionError, type TerminologyOptions } from '../options.js';
import { type ReleaseFile, sibling } from '../release.js';
import { tooManyNames } from '../terminology.js';
import type { RetiredConcept, TerminologyConcept } from '../types.js';
import { drain, forEachRow, type Reader } from './reader.js';

const SYSTEM = 'http://terminology.hl7.org/CodeSystem/umls';

/** ISO 639-1 codes, and what UMLS calls them. */
const LANGUAGES = new Map(
  `ar:ARA cs:CZE da:DAN de:GER el:GRE en:ENG es:SPA et:EST eu:BAQ fi:FIN fr:FRE he:HEB hr:SCR hu:HUN it:ITA
   ja:JPN ko:KOR lv:LAV nl:DUT no:NOR pl:POL pt:POR ru:RUS sv:SWE tr:TUR uk:UKR zh:CHI`
    .split(/\s+/)
    .map((pair) => [pair.slice(0, 2), pair.slice(3)]),
);

/** The rank of UMLS's preferred name, which is above every rank in MRRANK. */
const PREFERRED = 1_000_000;
/** How many of a list's last items are checked for a duplicate. `buildTerminology` removes any others. */
const RECENT = 64;

interface RankedConcept extends TerminologyConcept {
  /** The rank of `name`. A name with a higher rank replaces it. */
  rank: number;
}

type Concepts = Map<string, RankedConcept>;
type List = 'synonyms' | 'xrefs' | 'types' | 'parents';

const fields = (width: number) => ({ separator: '|', width });

export const readRrf: Reader = async (main, options, files) => {
  const table = (name: string) => sibling(files, main, `${name}.RRF`);
  // A subtree's paths can run through concepts of other types, so with one the types are filtered later.
  const wanted =
    options.types && !options.subtree ? await cuisOfTypes(main, table('MRSTY'), options) : undefined;
  const concepts = await readNames(main, await readRanks(table('MRRANK'), options), wanted, options);

  await forEachRow(table('MRSTY'), fields(4), options, ([cui, tui]) => add(concepts.get(cui), 'types', tui));
  await forEachRow(table('MRREL'), { ...fields(15), containing: '|PAR|' }, options, (row) => {
    const [child, , , relation, parent, , , , , , source, , , , suppress] = row;
    if (relation !== 'PAR' || isSuppressed(suppress) || options.sources?.includes(source) === false) return;
    if (parent !== child) add(concepts.get(child), 'parents', parent);
  });
  const retired = await readRetired(table('MRCUI'), concepts, options);

  // RxNorm's release has the same layout, so UMLS is recognized by the form of its ids.
  const [firstId] = concepts.keys();
  const version = await readVersion(main, table('MRDOC'), options);
  const info = /^C\d{7}$/.test(firstId) ? { name: 'UMLS', system: SYSTEM, version } : {};
  return { info, concepts: drain(concepts), retired };
};

function isSuppressed(flag: string): boolean {
  return flag === 'O' || flag === 'E' || flag === 'Y';
}

/** Adds a value to one of a concept's lists, and returns whether it was new. */
function add(concept: RankedConcept | undefined, key: List, value: string): boolean {
  if (!concept || concept[key]?.includes(value, -RECENT)) return false;
  const list = concept[key] ?? [];
  // `push` reserves room for 16 more items, and most of these millions of lists have one or two.
  if (list.length < 8) concept[key] = list.concat(detach(value));
  else list.push(detach(value));
  return true;
}

async function cuisOfTypes(main: ReleaseFile, file: ReleaseFile | undefined, options: TerminologyOptions) {
  if (!file) throw optionError('types', `the types are in MRSTY.RRF. Put that file beside ${main.path}.`);
  const cuis = new Set<string>();
  const present = new Set<string>();
  await forEachRow(file, fields(4), options, ([cui, tui]) => {
    present.add(tui);
    if (options.types?.includes(tui)) cuis.add(cui);
  });
  if (cuis.size === 0) checkFilter('types', options, present);
  return cuis;
}

async function readRanks(file: ReleaseFile | undefined, options: TerminologyOptions) {
  const ranks = new Map<string, number>();
  await forEachRow(file, fields(3), options, ([rank, source, termType]) => {
    ranks.set(`${source}|${termType}`, Number(rank) || 0);
  });
  return ranks;
}

async function readNames(
  file: ReleaseFile,
  ranks: Map<string, number>,
  wanted: Set<string> | undefined,
  options: TerminologyOptions,
): Promise<Concepts> {
  const { language = 'ENG' } = options;
  const wantedLanguage = LANGUAGES.get(language.toLowerCase().split('-')[0]) ?? language.toUpperCase();
  const wantedSources = options.sources && new Set(options.sources);
  const concepts = new Map<string, RankedConcept>();
  const languages = new Set<string>();
  const sources = new Set<string>();
  let names = 0;
  await forEachRow(file, fields(18), options, (row, line) => {
    const [cui, rowLanguage, status, , form, , preferred, , , , , source, termType, code, name, , suppress] =
      row;
    if (row.length > 19) {
      const cause = 'expected 18 fields, but found more. Use the file as it was released.';
      throw dataError(file.path, line, cause);
    }
    languages.add(rowLanguage);
    if (rowLanguage !== wantedLanguage) return;
    sources.add(source);
    if (isSuppressed(suppress) || wantedSources?.has(source) === false || wanted?.has(cui) === false) return;

    const isPreferred = status === 'P' && form === 'PF' && preferred === 'Y';
    const rank = isPreferred ? PREFERRED : (ranks.get(`${source}|${termType}`) ?? (status === 'P' ? 0 : -1));
    let concept = concepts.get(cui);
    if (!concept) {
      concept = { id: detach(cui), name: detach(name), rank };
      concepts.set(concept.id, concept);
      names++;
    } else {
      let synonym = name;
      if (rank > concept.rank) [synonym, concept.name, concept.rank] = [concept.name, detach(name), rank];
      if (synonym !== concept.name && add(concept, 'synonyms', synonym)) names++;
    }
    if (code && code !== 'NOCODE')
      add(concept, 'xrefs', code.startsWith(`${source}:`) ? code : `${source}:${code}`);
    if (names > LIMITS.terminologyNames) throw tooManyNames(file.path);
  });
  if (languages.size > 0 && !languages.has(wantedLanguage)) {
    const present = listFirst([...languages].sort(), 40);
    throw optionError('language', `${file.path} has no names in ${wantedLanguage}. Choose from ${present}.`);
  }
  checkFilter('sources', options, sources);
  return concepts;
}

/** Reads the CUIs that were deleted or that map to a loaded concept. `SUBX` rows, for subsets, are ignored. */
async function readRetired(file: ReleaseFile | undefined, live: Concepts, options: TerminologyOptions) {
  const retired: RetiredConcept[] = [];
  await forEachRow(file, fields(6), options, ([id, , relation, , , successor]) => {
    if (relation === 'DEL') retired.push({ id });
    else if (live.has(successor)) {
      retired.push(relation === 'SY' ? { id, replacedBy: [successor] } : { id, consider: [successor] });
    }
  });
  return retired;
}

async function readVersion(main: ReleaseFile, file: ReleaseFile | undefined, options: TerminologyOptions) {
  let version = main.path.match(/\b20\d\dA[A-D]\b/g)?.at(-1);
  await forEachRow(file, { ...fields(4), containing: '|umls.release.name|' }, options, (row) => {
    version = row[3];
  });
  return version;
}
