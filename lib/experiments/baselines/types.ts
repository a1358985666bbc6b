import type { Addon, Placement, Targets, Tensors, Tokens } from '../../model/addon.js';
import type { ProgressOptions } from '../../progress.js';
import type { BaselineSettings } from './settings.js';

export type Settings = BaselineSettings & ProgressOptions & { seed: number; placement: Placement };

/** What a baseline knows before it trains. */
export interface Material {
  /** The training phrases. */
  learnt: string[];
  /** The validation and test phrases. They only decide which words' pre-trained vectors are loaded. */
  others: string[];
  /** The names of each row of the classifier. */
  names: string[][];
}

/** Where a baseline sets up its tensors. */
export interface Workbench {
  addon: Addon;
  tensors: Tensors;
  settings: Settings;
  /** Draws a tensor from a normal distribution around zero. */
  fill(name: string, shape: number[], deviation: number): Promise<void>;
}

/** A phrase, with the names of its concepts where it is to be learnt. */
export interface Item {
  text: string;
  names: string[];
}

/** How a baseline reads text, once its tensors are set up. */
export interface Reader {
  /** The width of the vector that its classifier takes. DNorm has no classifier. */
  width?: number;
  vectors?: string;
  read(items: Item[]): Promise<{ tokens: Tokens } & Pick<Targets, 'tokenValues'>>;
}
