import { z } from 'zod';
import { dataError } from '../../errors.js';
import { checkedConcepts, conceptSchema } from '../items.js';
import { forEachJsonPart, type Reader } from './reader.js';

const namesSchema = z.union([z.string(), z.array(z.string())], {
  error: 'expected a name or a list of names, as in { "id": "name" }',
});

/** Reads a JSON object that maps each id to a name or names, or a JSON array of concepts. */
export const readJsonConcepts: Reader = async (file, options) => {
  const items: unknown[] = [];
  await forEachJsonPart(file, ['$.*'], options, (part) => {
    const [key] = part.path;
    if (typeof key === 'number') items.push(part.as(conceptSchema));
    else {
      const [name = '', ...synonyms] = [part.as(namesSchema)].flat();
      if (!key?.trim())
        throw dataError(file.path, undefined, 'one of its ids is blank. Fill it in, or remove it.');
      items.push({ id: key, name, synonyms });
    }
  });
  return { info: {}, concepts: checkedConcepts(items, options), retired: [] };
};
