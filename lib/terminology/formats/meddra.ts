import { detach } from '../../data/strings.js';
import { dataError } from '../../errors.js';
import { warn } from '../../io/notices.js';
import { forEachPaced } from '../../io/pace.js';
import type { TerminologyOptions } from '../options.js';
import { type ReleaseFile, sibling } from '../release.js';
import type { ConceptLevel, RetiredConcept, TerminologyConcept } from '../types.js';
import { forEachRow, type Reader } from './reader.js';

const LEVELS = ['PT', 'HLT', 'HLGT', 'SOC'];

const fields = (width: number) => ({ separator: '$', width });

export const readMeddra: Reader = async (main, options, files) => {
  const paths = await readPrimaryPaths(sibling(files, main, 'mdhier.asc'), options);
  const current = new Map<string, { name: string; pt: string }>();
  const retired: RetiredConcept[] = [];
  await forEachRow(main, fields(10), options, (row, line) => {
    const [id, name, pt] = row;
    const currency = row[9];
    if (currency === 'Y') current.set(id, { name, pt });
    else if (currency === 'N') retired.push({ id, name, consider: [pt] });
    else
      throw dataError(main.path, line, "field 10 should be Y or N. Name a release's llt.asc or its folder.");
  });

  const concepts: TerminologyConcept[] = [];
  const unplaced = new Set<string>();
  const place = ([id, { name, pt }]: [string, { name: string; pt: string }]) => {
    if (!paths.has(pt)) unplaced.add(pt);
    const levels = paths.get(pt) ?? [{ level: 'PT', id: pt, name: current.get(pt)?.name ?? name }];
    concepts.push({ id, name, parents: id === pt ? [] : [pt], levels });
  };
  await forEachPaced(current, place, options.signal);
  if (unplaced.size > 0) {
    const cause = `PTs with no primary path have no HLT, HLGT or SOC: ${unplaced.size}.`;
    warn(options, `MedDRA: ${cause} Put the same release's mdhier.asc beside ${main.path}.`);
  }

  let version: string | undefined;
  await forEachRow(sibling(files, main, 'meddra_release.asc'), fields(1), options, (row) => {
    version ??= row[0];
  });
  const info = { name: 'MedDRA', system: 'http://terminology.hl7.org/CodeSystem/mdr', version };
  return { info, concepts, retired };
};

async function readPrimaryPaths(file: ReleaseFile | undefined, options: TerminologyOptions) {
  const paths = new Map<string, ConceptLevel[]>();
  await forEachRow(file, fields(12), options, (row) => {
    if (row[11] !== 'Y') return;
    const levels = LEVELS.map((level, at) => ({ level, id: row[at], name: detach(row[at + 4].trim()) }));
    paths.set(row[0], levels);
  });
  return paths;
}
