import { z } from 'zod';
import { readJson } from '../io/files.js';
import { packagePath } from '../io/paths.js';
import { shippedFile } from '../io/shipped.js';

const facts = z.strictObject({
  name: z.string(),
  description: z.string(),
  licence: z.string(),
  /** The approximate size of the weights. */
  megabytes: z.number(),
  casing: z.enum(['cased', 'uncased']),
  pooling: z.enum(['cls', 'mean']),
});

const presetSchema = z.union([
  facts.extend({ hubId: z.string() }),
  /** It is part of the package, in the folder that `shippedEncoder` names. */
  facts.extend({ shipped: z.literal(true) }),
  facts.extend({
    /** For a model that is not on the hub: a sentence, without its full stop, that says where to get it. */
    published: z.string(),
    format: z.enum(['tensorflow', 'pytorch']),
  }),
]);

export type Preset = z.output<typeof presetSchema>;

export function shippedEncoder(name: string): string {
  return packagePath('models', 'encoders', name);
}

/** The encoders that can be named in one word. */
export async function listPresets(): Promise<Preset[]> {
  return readJson(await shippedFile('encoders.json'), z.array(presetSchema), 'SETUP_REQUIRED');
}
