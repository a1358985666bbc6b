import { z } from 'zod';
import { readJson } from '../io/files.js';
import { packagePath } from '../io/paths.js';

const facts = z.strictObject({
  name: z.string(),
  description: z.string(),
  licence: z.string(),
  /** Of the weights, roughly. */
  megabytes: z.number(),
  casing: z.enum(['cased', 'uncased']),
  pooling: z.enum(['cls', 'mean']),
});

const presetSchema = z.union([
  facts.extend({ hubId: z.string() }),
  facts.extend({
    /** Where the authors put a model that has no copy on the hub, as the end of a sentence. */
    published: z.string(),
    format: z.enum(['tensorflow', 'pytorch']),
  }),
]);

export type Preset = z.output<typeof presetSchema>;

/** The encoders that can be named in one word. */
export function listPresets(): Promise<Preset[]> {
  return readJson(packagePath('models', 'encoders.json'), z.array(presetSchema), 'SETUP_REQUIRED');
}
