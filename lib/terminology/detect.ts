import { listFirst } from '../data/strings.js';
import { dataError } from '../errors.js';
import { textOf } from './formats/reader.js';
import type { TerminologyFormat, TerminologyOptions } from './options.js';
import type { Release, ReleaseFile } from './release.js';

const HEAD_CHARACTERS = 2 ** 16;
const HEAD_LINES = 20;

/** The formats that consist of several files, each with the name of its main file. */
const MAIN_FILES = new Map<TerminologyFormat, RegExp>([
  ['rrf', /^(MR|RXN)CONSO\.RRF$/i],
  ['rf2', /^x?sct2_(Concept|Description)_/i],
  ['meddra', /^llt\.asc$/i],
]);
const DATA_FILE = /\.(obo|json|jsonl|ndjson|csv|tsv|txt|xlsx)$/i;
const NOT_DATA = /^(readme|licen[cs]e|copying|change(s|log)|notice|package\.json)/i;

export function hasSeveralFiles(format: TerminologyFormat): boolean {
  return MAIN_FILES.has(format);
}

/** The format of a release, and the file to start from. */
export async function detect(release: Release, options: TerminologyOptions) {
  const found = [...MAIN_FILES].flatMap(([format, name]) => {
    if (release.single || (options.format ?? format) !== format) return [];
    const mains = release.files.filter((file) => name.test(file.name));
    // SNOMED CT's packages are read together, but two releases in any other format are two terminologies.
    return (format === 'rf2' ? mains.slice(0, 1) : mains).map((main) => ({ format, main }));
  });
  if (found.length > 0) return requireOne(found, ({ main }) => main.path, release);

  const isData = ({ name }: ReleaseFile) => DATA_FILE.test(name) && !NOT_DATA.test(name);
  const candidates = release.single ? release.files : release.files.filter(isData);
  const main = requireOne(candidates, ({ path }) => path, release);
  return { main, format: options.format ?? (await formatOf(main, options)) };
}

function requireOne<Item>(items: Item[], pathOf: (item: Item) => string, release: Release): Item {
  if (items.length === 1) return items[0];
  const cause =
    items.length === 0
      ? 'found no MRCONSO.RRF, sct2_Concept file, llt.asc, .obo, .json or table here. ' +
        'Unpack any archives inside it (with MetamorphoSys for .nlm files), or name the file itself.'
      : `this holds several terminologies: ${listFirst(items.map(pathOf), 5)}. Name one, unpacked if it is in a zip file.`;
  throw dataError(release.path, undefined, cause);
}

async function formatOf(file: ReleaseFile, options: TerminologyOptions): Promise<TerminologyFormat> {
  if (file.isWorkbook || /\.xlsx?$/i.test(file.name)) return 'table';
  let head = '';
  for await (const text of textOf(file, options)) {
    head += text;
    if (head.length >= HEAD_CHARACTERS) break;
  }
  const refuse = (cause: string) => dataError(file.path, undefined, cause);
  if (!head.trim()) throw refuse('this file is empty. Check how it was made.');
  if (head.startsWith('ustar', 257)) throw refuse('this is a tar file. Unpack it first.');
  if (/^\s*(<\?xml|<rdf:|<Ontology|<CodeSystem|@prefix|Prefix\()/.test(head)) {
    throw refuse('OWL and XML are not read. Give the OBO or JSON edition of it.');
  }
  const untrimmed = head.trim().split(/[\r\n]\s*/, HEAD_LINES);
  const lines = untrimmed.map((line) => line.trimEnd());
  const [first] = lines;
  if (/\.json$/i.test(file.name) || /^\s*(\{\s*["}]|\[\s*[{\]])/.test(head)) return jsonFormatOf(head, lines);
  if (/^(format-version:|[ \t]*\[Term\][ \t]*$)/m.test(head)) return 'obo';
  if (/^\w+\|[A-Z]{3}(\|[^|]*){16}/.test(first) || /^MR[A-Z]+\.RRF$/.test(file.name)) return 'rrf';
  if (first.startsWith('id\teffectiveTime\tactive\t')) return 'rf2';
  if (/^\d+\$[^$]*\$.*\$$/.test(first)) return 'meddra';
  const medicLines = lines.filter((line) => /^[^|\s,;]+(\|[^|\s]+)*\|\|[^|]/.test(line));
  return medicLines[0] === first && medicLines.length > lines.length / 2 ? 'medic' : 'table';
}

function jsonFormatOf(head: string, [first, second]: string[]): TerminologyFormat {
  if (/"graphs"\s*:\s*\[/.test(head)) return 'obo-json';
  if (/"resourceType"\s*:|"concept"\s*:\s*\[\s*\{/.test(head)) return 'fhir';
  const isRow = first.startsWith('{') && first.endsWith('}');
  return isRow && (second?.startsWith('{') || /"(id|code)"\s*:/.test(first)) ? 'table' : 'json';
}
