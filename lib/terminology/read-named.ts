// Reads the terminology that a path or a name stands for.
import { BertmcnError, dataError } from '../errors.js';
import { exists } from '../io/files.js';
import { inform } from '../io/notices.js';
import { detect, hasSeveralFiles } from './detect.js';
import { readFhir } from './formats/fhir.js';
import { readJsonConcepts } from './formats/json.js';
import { readMeddra } from './formats/meddra.js';
import { readMedic } from './formats/medic.js';
import { readObo } from './formats/obo.js';
import { readOboJson } from './formats/obo-json.js';
import type { Reader } from './formats/reader.js';
import { readRf2 } from './formats/rf2.js';
import { readRrf } from './formats/rrf.js';
import { readTable } from './formats/table.js';
import { readMedicalTerminology } from './medical/terminology.js';
import { rejectInapplicable, type TerminologyFormat, type TerminologyOptions } from './options.js';
import { fetchPublished, PUBLISHED } from './published.js';
import { filesBeside, openRelease } from './release.js';
import { buildTerminology, type Terminology } from './terminology.js';

const READERS: Record<TerminologyFormat, Reader> = {
  rrf: readRrf,
  rf2: readRf2,
  meddra: readMeddra,
  obo: readObo,
  'obo-json': readOboJson,
  fhir: readFhir,
  medic: readMedic,
  json: readJsonConcepts,
  table: readTable,
};

export async function readNamed(source: string, options: TerminologyOptions): Promise<Terminology> {
  if (source === 'medical' && !(await exists(source))) {
    rejectInapplicable(options, undefined);
    return (await readMedicalTerminology(options)).terminology;
  }
  const published = PUBLISHED.get(source.toLowerCase());
  if (!published || (await exists(source))) return readPath(source, options);
  rejectInapplicable(options, 'obo');
  const path = await fetchPublished(published, options);
  const refresh = `Delete ${path} to download the latest release.`;
  const terminology = await readPath(path, { ...options, format: 'obo' }, published.licence).catch(
    (error) => {
      const isDamaged = error instanceof BertmcnError && error.code === 'BAD_DATA';
      throw isDamaged
        ? new BertmcnError('BAD_DATA', `The cached copy is damaged. ${refresh}`, { cause: error })
        : error;
    },
  );
  const { name, version = 'of unknown version' } = terminology.info;
  inform(options, `${name} ${version}. ${published.licence}. ${refresh}`);
  return terminology;
}

async function readPath(path: string, options: TerminologyOptions, licence?: string): Promise<Terminology> {
  const release = await openRelease(path);
  try {
    const { format, main } = await detect(release, options);
    rejectInapplicable(options, format);
    const files = release.single && hasSeveralFiles(format) ? await filesBeside(path) : release.files;
    const raw = await READERS[format](main, options, files);
    const info = {
      name: raw.info.name ?? main.name,
      system: options.system ?? raw.info.system,
      version: options.version ?? raw.info.version,
      licence: licence ?? raw.info.licence,
      language: options.language ?? raw.info.language,
    };
    const terminology = await buildTerminology(info, raw.concepts, raw.retired, options, main.path);
    if (terminology.concepts.length > 0) return terminology;
    const cause = `read as ${format}, it has no live concept with a name. Check the file, its format and any filters.`;
    throw dataError(main.path, undefined, cause);
  } finally {
    release.close();
  }
}
