import type { Attributes, Details, Span } from '../../data/annotated/types.js';
import type { Prediction } from '../shared/prediction.js';
import type { Abbreviations } from './abbreviations.js';
import type { CleanText } from './clean.js';
import type { DecidingCues, RuledAttributes } from './rules/attributes.js';
import type { CueTable } from './rules/cues.js';

/** What `annotate` says of every mention, beside its prediction, place and attributes. */
interface MentionDetails extends Details {
  /** The probability that these words are a mention. `confidence` is that of the code. */
  spanConfidence: number;
  /** It is on the watchlist, or may be, so a person should read it. */
  watched: boolean;
  /** The entity type that your own tagger gave. */
  type?: string;
}

/** A place in a text that names a concept. `text` is the text's `slice(start, end)`. */
export interface Mention extends Prediction, Attributes, Partial<MentionDetails> {
  /** UTF-16 indices of the whole extent. */
  start: number;
  end: number;
  /** The pieces, where they are apart: "neck" and "pain" in "neck and back pain". */
  parts?: [number, number][];
  /** What was looked up, where that is not `text`: the pieces joined, with abbreviations written out. */
  expanded?: string;
  /** Only with `explain`: what found the words, and what decided the attributes. `why` is about the code. */
  decidedBy?: {
    span: 'annotator' | 'search' | 'tagger';
    attributes: 'annotator' | 'rules';
    /** Where the rules decided: the cue behind each attribute that is not the default. */
    cues?: DecidingCues;
  };
}

/** A mention that `annotate` found. Its details are optional in `Mention` only so that you can build one without them. */
export type FoundMention = Mention & MentionDetails;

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
  /** Predicts mentions among all the concepts, whatever the call's scope. */
  lookUp(phrases: string[]): Promise<Lookup[]>;
  /** The same for runs of words that may be no mention, which are neither respelt nor split. */
  tryOut(phrases: string[]): Promise<Lookup[]>;
  /** Present if the call has a scope. */
  lookUpInScope?(phrases: string[]): Promise<Lookup[]>;
  /** Whether a phrase is a name, an override or a training example. This does not run the encoder. */
  isKnown(phrase: string): boolean;
  /** Whether the user has fixed a phrase's answer, by an override or a correction. */
  isOverridden(phrase: string): boolean;
  /** The cosine between a text and each of the phrases. */
  compare(text: string, phrases: string[]): Promise<number[]>;
  /** Whether a word, as `wordsOf` spells it, is in some name or example. */
  knowsWord(word: string): boolean;
  modelId: string;
  hasDrugs: boolean;
  /** `undefined` where the concept's types do not tell. */
  isDrug(id: string): boolean | undefined;
  isWatched(id: string): boolean;
}

/** One text, with everything that is needed to annotate it. */
export interface Post {
  clean: CleanText;
  abbreviations: Abbreviations;
  cues: CueTable;
  linker: Linker;
  signal?: AbortSignal;
}

/** A mention of a clean text, before the call's options have selected among them. `drugs` counts among the drafts. */
export interface Draft extends Lookup, RuledAttributes, Omit<MentionDetails, 'watched'> {
  parts: Span[];
  /** What was looked up. */
  phrase: string;
  /** The probability that it is a serious event, whatever its code. */
  seriousness: number;
  /** Whether it is denied beyond doubt. */
  isRuledOut: boolean;
}

/** What only the annotator can tell. */
export const UNDESCRIBED = {
  hypothetical: false,
  role: null,
  drugs: [],
  severity: null,
  outcome: null,
  seriousness: 0,
} satisfies Partial<Draft>;
