import type { Predictor } from '../tasks/normalize/index.js';

/** What a table's header depends on. A job that has no copy of the model asks a worker for it. */
export interface ModelTraits {
  /** Whether its concepts have MedDRA's levels. */
  hasTerms: boolean;
  /** Its `info.annotator`. */
  annotator: boolean;
}

export function traitsOf({ terminology, info }: Predictor): ModelTraits {
  return {
    hasTerms: terminology.concepts.some(({ levels }) => levels),
    annotator: 'annotator' in info && info.annotator === true,
  };
}
