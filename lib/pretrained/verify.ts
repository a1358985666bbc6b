import { join } from 'node:path';
import { exists } from '../io/files.js';
import { verifyFolder } from '../io/integrity.js';
import { isShipped, verifyShipped } from '../io/shipped.js';

/** The manifest of a saved model, and that of an encoder which was trained on its own. */
export const MODEL_MANIFEST = 'bertmcn.json';
export const ENCODER_MANIFEST = 'pretraining.json';

const FAILURES = {
  [MODEL_MANIFEST]: { code: 'BAD_MODEL', advice: 'Get a fresh copy of the model.' },
  [ENCODER_MANIFEST]: {
    code: 'BAD_CHECKPOINT',
    advice: `Get a fresh copy of the encoder. If you changed it on purpose, delete its ${ENCODER_MANIFEST}.`,
  },
} as const;

/** Verifies every file of a folder that we saved or shipped. Anyone else's folder has no checksums, and passes. */
export async function verifySavedFolder(folder: string, signal?: AbortSignal): Promise<void> {
  if (isShipped(folder)) return void (await verifyShipped(folder, signal));
  for (const [name, failure] of Object.entries(FAILURES)) {
    const file = join(folder, name);
    if (await exists(file)) await verifyFolder(file, { ...failure, signal });
  }
}
