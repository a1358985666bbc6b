import { invalidOption, msg, option } from '../../../errors.js';
import type { DeviceOptions } from '../../../model/device.js';
import type { Placement, Precision } from '../../../model/types.js';
import type { AnnotateOptions } from '../options.js';
import { Annotator } from './annotator.js';
import { loadAnnotator, SHIPPED_ANNOTATOR } from './state.js';

/** Whether a call uses an annotator, and not the search by names. `isDefault` is the model's `info.annotator`. */
export function usesAnnotator(
  isDefault: boolean | undefined,
  { annotator, minResemblance }: { annotator?: unknown; minResemblance?: number },
): boolean {
  return Boolean(annotator ?? (isDefault && minResemblance === undefined));
}

/** Chooses the annotator for a model's calls. It loads the shipped one when a call first needs it. */
export class AnnotatorSlot implements AsyncDisposable {
  #shipped?: Promise<Annotator>;

  constructor(
    private readonly isDefault: boolean,
    private readonly precision: Precision,
    private readonly placement: Placement,
  ) {}

  /** `undefined` stands for the search by names. */
  async choose({ annotator, minResemblance }: AnnotateOptions): Promise<Annotator | undefined> {
    if (annotator && minResemblance !== undefined)
      throw invalidOption(
        'annotate',
        'minResemblance',
        msg`it is for the search by names, and ${option('annotator')} replaces that. Give one of them.`,
      );
    if (annotator instanceof Annotator) return annotator;
    if (!usesAnnotator(this.isDefault, { annotator, minResemblance })) return undefined;
    this.#shipped ??= loadAnnotator(SHIPPED_ANNOTATOR, this.precision, this.placement as DeviceOptions).then(
      (state) => new Annotator(state),
      (error: unknown) => {
        this.#shipped = undefined;
        throw error;
      },
    );
    return this.#shipped;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await (await this.#shipped)?.dispose();
  }
}
