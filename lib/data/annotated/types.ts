/** UTF-16 indices into a text, as `slice` takes them. */
export interface Span {
  start: number;
  end: number;
}

export interface Entity extends Span {
  type: string;
}

export interface TaggedText {
  text: string;
  entities: Entity[];
}

/** A text with its file and line. Its entities are sorted, distinct and trimmed of whitespace. */
export interface AnnotatedText extends TaggedText {
  /** `ids` is PubTator's field of concept ids, as written. */
  entities: (Entity & { ids?: string })[];
  source: string;
  line: number;
}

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

/** What a mention is, and how it stands to the text's drugs. `null` means that the text does not say. */
export interface Details {
  /** A disease is a finding. */
  kind: 'finding' | 'drug';
  /** It has not happened: a warning, a risk or a condition. Such a mention is `uncertain` too. */
  hypothetical: boolean;
  /** Whether a finding is a reaction to a drug, or the reason for taking one. */
  role: 'reaction' | 'indication' | null;
  /** The drugs that it has that role for, as indices among the same text's mentions. */
  drugs: number[];
  severity: 'mild' | 'moderate' | 'severe' | null;
  outcome: 'ongoing' | 'improving' | 'resolved' | 'fatal' | null;
  /** A drug's dose, as written. */
  dose?: string;
}

/** A mention as a person marked it. A field that is left out is neither learnt nor scored, but `kind` defaults to a finding. */
export interface LabelledMention extends Span, Partial<Attributes>, Partial<Details> {
  /** The pieces, where they are apart. */
  parts?: [number, number][];
  /** The right concept's id, or several of which any is right, or `null` for none. */
  concept?: string | string[] | null;
  /** A drug's dose as written, or `''` where the text gives none. */
  dose?: string;
}

/** A post with all its mentions. */
export interface AnnotatedPost {
  text: string;
  mentions: LabelledMention[];
}

/** A file or a folder, or an iterable of such paths or of posts with their mentions. */
export type Posts = string | Iterable<string | AnnotatedPost> | AsyncIterable<string | AnnotatedPost>;

/** Gives a format's reader its options, and receives the texts and warnings that it produces. */
export interface Collector {
  encoding?: string;
  signal?: AbortSignal;
  add(text: AnnotatedText): void;
  /** Records a warning. Each `cause` is reported once, with its first location and a count. */
  warn(file: string, line: number, cause: string): void;
}
