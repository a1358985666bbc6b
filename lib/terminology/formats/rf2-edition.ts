import { detach, listFirst } from '../../data/strings.js';
import { msg, option } from '../../errors.js';
import { inform, warn } from '../../io/notices.js';
import type { TerminologyOptions } from '../options.js';
import type { ReleaseFile } from '../release.js';
import { editionUri, INTERNATIONAL_EDITION, NATIONAL_EDITIONS } from '../snomed.js';
import { forEachActive, latestRows, RF2_TABLES } from './rf2-tables.js';

const RELEASE_DATE = /(?<=_)\d{8}(?!\d)/;
/** The core, the model components and the map to ICD-10. */
const INTERNATIONAL_MODULES = [INTERNATIONAL_EDITION, '900000000000012004', '449080006'];

/** Finds which edition a release is, from the modules that its rows belong to. */
export class Edition {
  readonly #filesByModule = new Map<string, Set<ReleaseFile>>();

  note(module: string, file: ReleaseFile): void {
    const files = this.#filesByModule.get(module);
    if (files) files.add(file);
    else this.#filesByModule.set(detach(module), new Set([file]));
  }

  /** The edition's URI. Where the edition is not clear, it is only the release's date. */
  async version(files: ReleaseFile[], options: TerminologyOptions): Promise<string | undefined> {
    const dependedOn = await this.#readDependencies(files, options);
    const modules = [...this.#filesByModule.keys()];
    const extensions = modules.filter((module) => !INTERNATIONAL_MODULES.includes(module));
    if (extensions.length === 0) return editionUri(INTERNATIONAL_EDITION, this.#dateOf(modules));

    const outermost = extensions.filter((module) => !dependedOn.has(module));
    const national = NATIONAL_EDITIONS.find((module) => extensions.includes(module));
    const edition = national ?? (outermost.length === 1 ? outermost[0] : undefined);
    const advice = msg`give its URI as ${option('version')}`;
    if (!edition) {
      const cause = `SNOMED CT: the modules ${listFirst(extensions, 5)} do not show which edition this is`;
      warn(options, msg`${cause}, so FHIR codings will have no version. To have one, ${advice}.`);
      return this.#dateOf(modules);
    }
    const uri = editionUri(edition, this.#dateOf([edition]));
    if (outermost.some((module) => module !== edition))
      inform(options, msg`SNOMED CT: this is taken to be ${uri}. If it is another edition, ${advice}.`);
    return uri;
  }

  async #readDependencies(files: ReleaseFile[], options: TerminologyOptions): Promise<Set<string>> {
    const rows = await latestRows(RF2_TABLES.dependency, files, options, ([, target], module, file) => ({
      target: detach(target),
      module: detach(module),
      file,
    }));
    const dependedOn = new Set<string>();
    await forEachActive(rows, options, ({ target, module, file }) => {
      dependedOn.add(target);
      this.note(module, file);
    });
    return dependedOn;
  }

  /** The latest date in the names of the files that hold these modules. */
  #dateOf(modules: string[]): string | undefined {
    const files = modules.flatMap((module) => [...(this.#filesByModule.get(module) ?? [])]);
    return files
      .flatMap(({ name }) => name.match(RELEASE_DATE) ?? [])
      .sort()
      .at(-1);
  }
}
