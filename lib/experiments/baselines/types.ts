import type { Placement, Tokens } from '../../model/types.js';
import type { ProgressOptions } from '../../progress.js';
import type { BaselineSettings } from './settings.js';

export type BaselineRunSettings = BaselineSettings & ProgressOptions & { seed: number; placement: Placement };

/** What a baseline knows before it trains. */
export interface BaselineContext {
  settings: BaselineRunSettings;
  trainingTexts: string[];
  /** The validation and test phrases. They only decide which words' pretrained vectors are loaded. */
  otherTexts: string[];
  /** The names of each label. */
  names: string[][];
  /** The seed of the tensor with this name. */
  seedOf(tensor: string): number;
}

/** Turns phrases into a network's input. `names` are those of a phrase's concepts in training, and else empty. */
export type Encode = (
  phrases: { text: string; names: string[] }[],
) => Promise<{ tokens: Tokens; marks?: Float32Array }>;
