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
  source: string;
  line: number;
}

/** Gives a format's reader its options, and receives the texts and warnings that it produces. */
export interface Collector {
  encoding?: string;
  signal?: AbortSignal;
  add(text: AnnotatedText): void;
  /** Records a warning. Each `cause` is reported once, with its first location and a count. */
  warn(file: string, line: number, cause: string): void;
}
