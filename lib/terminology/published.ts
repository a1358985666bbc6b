import { download } from '../io/download.js';
import { cachePath } from '../io/paths.js';
import type { ProgressOptions } from '../progress.js';

const OBO_LIBRARY = 'https://purl.obolibrary.org/obo';
const HPO_LICENCE =
  'HPO licence (https://hpo.jax.org/app/license): cite the Human Phenotype Ontology Consortium, ' +
  'show the version, link to http://www.human-phenotype-ontology.org, and do not alter the content';
const MONDO_LICENCE =
  'CC BY 4.0 (https://creativecommons.org/licenses/by/4.0/): credit the Mondo Disease Ontology';

interface Published {
  file: string;
  licence: string;
}

/** The terminologies that can be named in place of a path. */
export const PUBLISHED: ReadonlyMap<string, Published> = new Map([
  ['hpo', { file: 'hp.obo', licence: HPO_LICENCE }],
  ['mondo', { file: 'mondo.obo', licence: MONDO_LICENCE }],
]);

/** The path of the cached copy, which is downloaded only if there is none. */
export async function fetchPublished({ file }: Published, { signal, onProgress }: ProgressOptions) {
  const path = cachePath('terminologies', file);
  const library = (process.env.BERTMCN_OBO_ENDPOINT || OBO_LIBRARY).replace(/\/+$/, '');
  await download(`${library}/${file}`, path, { name: file, signal, onProgress });
  return path;
}
