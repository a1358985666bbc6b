import { dataError } from '../../errors.js';
import type { TerminologyConcept } from '../types.js';
import { forEachNonBlankLine, type Reader } from './reader.js';

/** Reads MEDIC's lines of `id|alt id||name|synonym`. */
export const readMedic: Reader = async (file, options) => {
  const concepts: TerminologyConcept[] = [];
  await forEachNonBlankLine(file, options, (text, line) => {
    const divide = text.indexOf('||');
    const [id, ...altIds] = text.slice(0, divide).split('|');
    if (divide < 0 || !id.trim()) {
      throw dataError(file.path, line, 'expected id|alt id||name|synonym. Correct this line.');
    }
    const [name, ...synonyms] = text.slice(divide + 2).split('|');
    concepts.push({ id, name, synonyms, altIds });
  });
  return { info: {}, concepts, retired: [] };
};
