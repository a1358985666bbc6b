import type { Prediction } from '../shared/prediction.js';

/** What the words around a mention say of it. Each is decided on its own. */
export interface Attributes {
  /** It is denied: "no fever". */
  negated: boolean;
  /** It is suspected, asked about or only supposed: "might be gout", "if you get a fever". */
  uncertain: boolean;
  /** It is over, or long past: "had asthma as a child". */
  historical: boolean;
  subject: 'patient' | 'family' | 'other';
  /** For `'family'`, the word for the relative, in lower case: `mum`. */
  relative?: string;
}

/** A place in a text that names a concept. `text` is the text's `slice(start, end)`. */
export interface Mention extends Prediction, Attributes {
  /** UTF-16 indices of the whole extent. */
  start: number;
  end: number;
  /** The pieces, where they are apart: "neck" and "pain" in "neck and back pain". */
  parts?: [number, number][];
  /** What was looked up, where that is not `text`: the pieces joined, with abbreviations written out. */
  expanded?: string;
}

/** A phrase's prediction, with the measures that decide whether the phrase is a mention. */
export interface Lookup {
  prediction: Prediction;
  /** Whether the phrase is a name, an override, or a training example of a concept. */
  known: boolean;
  /** The cosine to the nearest name or example: 1 if it is known, and 0 if it is closer to text with no concept. */
  resemblance: number;
}

/** What `annotate` needs of a model of concepts. */
export interface Linker {
  /** False for a classifier, which has no names or examples to compare a phrase with. */
  findsParaphrases: boolean;
  lookUp(phrases: string[]): Promise<Lookup[]>;
  /** Whether a phrase is a name, an override or a training example. This does not run the encoder. */
  isKnown(phrase: string): boolean;
}
