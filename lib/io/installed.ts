// The only code of ours that goes into a user's bundle. The addon, the models and the tokenizer's worker are files in
// the package's folder, so bundlers get an `index.bundled.js` for each entry point, which loads the real one from there.
import { BertmcnError } from '../errors.js';

const NOT_INSTALLED =
  'bertmcn cannot run from a bundle alone, because it needs the addon and the models in its own folder. ' +
  'Install it in a node_modules beside the bundle or above it, and mark it as external (--external:bertmcn ' +
  'in esbuild). See "Bundlers" in its docs/install.md.';

/** Loads a file of the bertmcn that the bundle can reach in `node_modules`, such as `dist/index.js`. */
export function requireInstalled(file: string): unknown {
  // Bundlers follow and rewrite a `createRequire` that is imported. A CommonJS bundle has an empty `import.meta`.
  const { createRequire } = process.getBuiltinModule('node:module');
  let manifest: string;
  try {
    manifest = createRequire(import.meta.url ?? __filename).resolve('bertmcn/package.json');
  } catch (error) {
    throw new BertmcnError('SETUP_REQUIRED', NOT_INSTALLED, { cause: error });
  }
  return createRequire(manifest)(`./${file}`);
}
