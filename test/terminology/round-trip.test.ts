import test from 'ava';
import fc from 'fast-check';
import { writeTable } from '../../lib/data/tables/write.js';
import { loadTerminology } from '../../lib/terminology/load.js';
import { awkwardText, scratchFile, scratchFolder } from '../data/support.js';

interface Concept {
  id: string;
  name: string;
  synonyms: string[];
  parents: string[];
}

interface Format {
  /** The characters that its names cannot hold. */
  without?: string;
  lacks?: ('synonyms' | 'parents')[];
  write(concepts: Concept[]): string | Promise<string>;
}

const lines = (rows: string[][], separator: string, end = '') =>
  rows.map((row) => `${row.join(separator)}${end}\r\n`).join('');
const json = (value: unknown) => scratchFile('a.json', JSON.stringify(value, null, 1));
const oboText = (text: string) => text.replace(/[\\"!{}]/g, '\\$&');
const namesOf = ({ name, synonyms }: Concept) => [name, ...synonyms];
const linksOf = (concepts: Concept[]) =>
  concepts.flatMap(({ id, parents }) => parents.map((parent) => [id, parent]));
const blanks = (count: number) => Array<string>(count).fill('');

function rf2Table(rows: string[][]): string {
  return lines(
    rows.map((row, at) => [`${at + 1}`, '20240101', '1', '9', ...row]),
    '\t',
  );
}

function table(extension: string): Format {
  return {
    without: '|',
    async write(concepts) {
      const path = scratchFile(`a.${extension}`);
      const rows = concepts.map(({ id, name, synonyms, parents }) => [
        id,
        name,
        JSON.stringify(synonyms),
        parents.join('|'),
      ]);
      await writeTable(path, {}, ['id', 'name', 'synonyms', 'parents'], rows);
      return path;
    },
  };
}

const FORMATS: Record<string, Format> = {
  rrf: {
    without: '|',
    write: (concepts) =>
      scratchFolder({
        'MRCONSO.RRF': lines(
          concepts.flatMap((concept) =>
            namesOf(concept).map((name, at) => [
              concept.id,
              'ENG',
              at ? 'S' : 'P',
              '',
              'PF',
              '',
              'Y',
              ...blanks(7),
              name,
              '0',
              'N',
              '',
            ]),
          ),
          '|',
          '|',
        ),
        'MRREL.RRF': lines(
          linksOf(concepts).map(([id, parent]) => [id, '', '', 'PAR', parent, ...blanks(11)]),
          '|',
          '|',
        ),
      }),
  },
  rf2: {
    write: (concepts) =>
      scratchFolder({
        'sct2_Concept_Snapshot_X.txt': lines(
          concepts.map(({ id }) => [id, '20240101', '1', '9', '9']),
          '\t',
        ),
        'sct2_Description_Snapshot_X.txt': rf2Table(
          concepts.flatMap(({ id, name, synonyms }) => [
            [id, 'en', '900000000000003001', `${name} (finding)`, '9'],
            ...synonyms.map((synonym) => [id, 'en', '900000000000013009', synonym, '9']),
          ]),
        ),
        'sct2_Relationship_Snapshot_X.txt': rf2Table(
          linksOf(concepts).map((link) => [...link, '0', '116680003']),
        ),
      }),
  },
  meddra: {
    without: '$',
    lacks: ['synonyms', 'parents'],
    write: (concepts) =>
      scratchFile(
        'llt.asc',
        lines(
          concepts.map(({ id, name }) => [id, name, id, ...blanks(6), 'Y', '']),
          '$',
          '$',
        ),
      ),
  },
  obo: {
    write(concepts) {
      const stanzas = concepts.flatMap(({ id, name, synonyms, parents }) => [
        `\n[Term]\nid: ${id}\nname: ${oboText(name)} {source="a"} ! a comment`,
        ...synonyms.map((synonym) => `synonym: "${oboText(synonym)}" EXACT []`),
        ...parents.map((parent) => `is_a: ${parent} ! a name`),
      ]);
      return scratchFile('a.obo', stanzas.join('\n'));
    },
  },
  'obo-json': {
    write(concepts) {
      const nodes = concepts.map(({ id, name, synonyms }) => ({
        id,
        lbl: name,
        meta: { synonyms: synonyms.map((val) => ({ pred: 'hasExactSynonym', val })) },
      }));
      return json({
        graphs: [{ edges: linksOf(concepts).map(([sub, obj]) => ({ sub, pred: 'is_a', obj })), nodes }],
      });
    },
  },
  fhir: {
    write: (concepts) =>
      json({
        resourceType: 'CodeSystem',
        concept: concepts.map(({ id, name, synonyms, parents }) => ({
          code: id,
          display: name,
          designation: synonyms.map((value) => ({ value })),
          property: parents.map((valueCode) => ({ code: 'parent', valueCode })),
        })),
      }),
  },
  medic: {
    without: '|',
    lacks: ['parents'],
    write: (concepts) =>
      scratchFile(
        'a.txt',
        lines(
          concepts.map((concept) => [concept.id, '', ...namesOf(concept)]),
          '|',
        ),
      ),
  },
  json: { write: json },
  jsonl: {
    write: (concepts) =>
      scratchFile(
        'a.jsonl',
        lines(
          concepts.map((one) => [JSON.stringify(one)]),
          '',
        ),
      ),
  },
  csv: table('csv'),
  tsv: table('tsv'),
  xlsx: table('xlsx'),
};

for (const [format, { without, lacks = [], write }] of Object.entries(FORMATS)) {
  test(`${format} gives back the concepts that were written, cycles included`, async (t) => {
    const record = fc.record({
      id: fc.stringMatching(/^\d{2,18}$/),
      names: fc.uniqueArray(awkwardText(without), { minLength: 1, maxLength: 4 }),
      parents: fc.array(fc.nat(), { maxLength: 3 }),
    });
    const records = fc.uniqueArray(record, { selector: ({ id }) => id, minLength: 1 });
    const property = fc.asyncProperty(records, async (all) => {
      const concepts = all.map(
        ({ id, names: [name, ...synonyms], parents }): Concept => ({
          id,
          name,
          synonyms,
          parents: [...new Set(parents.map((at) => all[at % all.length].id))].filter((other) => other !== id),
          ...Object.fromEntries(lacks.map((list) => [list, []])),
        }),
      );
      const read = await loadTerminology(await write(concepts));
      t.deepEqual(
        read.concepts.map(({ id, name, synonyms = [], parents = [] }) => ({ id, name, synonyms, parents })),
        concepts,
      );
    });
    await fc.assert(property, { seed: 1, numRuns: 30 });
  });
}
