import { z } from 'zod';
import { readJson } from '../../../io/files.js';
import { shippedFile } from '../../../io/shipped.js';
import { sentencesOf, type Token, type TokenRange } from '../sentences.js';

/** Words and phrases to add to the built-in ones in `models/cues.json`. Case and apostrophes are ignored. */
export interface Cues {
  /** Negation cues that come before the mention: "no", "denies". */
  negated?: string[];
  /** Negation cues that come after it: "was ruled out". */
  negatedAfter?: string[];
  uncertain?: string[];
  uncertainAfter?: string[];
  historical?: string[];
  historicalAfter?: string[];
  /** Words for relatives. `other` has the words for other people. */
  family?: string[];
  other?: string[];
  /** Phrases that contain a cue but do not act as one: "no better". */
  ignored?: string[];
  /** Words that end a cue's scope: "but". */
  ends?: string[];
}

export type CueKind = keyof Cues;

export interface Cue extends TokenRange {
  kinds: Set<CueKind>;
  /** Whether it is one of the user's. */
  isOwn: boolean;
}

const shortText = z.string().max(1000);
const phrases = z.array(shortText.regex(/[\p{L}\p{N}\p{P}]/u, 'expected a word or a phrase')).optional();
export const cuesSchema = z.strictObject({
  negated: phrases,
  negatedAfter: phrases,
  uncertain: phrases,
  uncertainAfter: phrases,
  historical: phrases,
  historicalAfter: phrases,
  family: phrases,
  other: phrases,
  ignored: phrases,
  ends: phrases,
} satisfies Record<CueKind, unknown>);

/** Expands alternatives: `{do not|dont} have` gives "do not have" and "dont have". */
function expandBraces(pattern: string): string[] {
  const [, before, choices, after] = /^([^{]*)\{([^}]*)\}(.*)$/.exec(pattern) ?? [];
  if (choices === undefined) return [pattern];
  return choices.split('|').flatMap((choice) => expandBraces(before + choice + after));
}

/** A token's form for matching cues, where a year is `####` and any other number is `#`. */
function keyOf({ word }: Token): string {
  return /^(19|20)\d\d$/.test(word) ? '####' : /^\d/.test(word) ? '#' : word;
}

let builtIn: Promise<CueTable> | undefined;

export class CueTable {
  readonly #kinds = new Map<string, Set<CueKind>>();
  #longest = 0;

  private constructor(
    cues: Cues,
    spell: (phrase: string) => string[],
    private readonly base?: CueTable,
  ) {
    for (const [kind, list] of Object.entries(cues) as [CueKind, string[] | undefined][]) {
      for (const phrase of list?.flatMap(spell) ?? []) {
        const words = [...sentencesOf(phrase)].flatMap(({ tokens }) => tokens.map(keyOf));
        this.#kinds.set(words.join(' '), new Set([...(this.#kinds.get(words.join(' ')) ?? []), kind]));
        this.#longest = Math.max(this.#longest, words.length);
      }
    }
  }

  /** The built-in cues with the user's added. Where both have a phrase, the user's meaning wins. */
  static async with(more?: Cues): Promise<CueTable> {
    builtIn ??= shippedFile('cues.json')
      .then((file) => readJson(file, cuesSchema, 'SETUP_REQUIRED'))
      .then((cues) => new CueTable(cues, expandBraces));
    return more ? new CueTable(more, (phrase) => [phrase], await builtIn) : builtIn;
  }

  isOwnCue(phrase: string): boolean {
    if (!this.base) return false;
    return this.#kinds.has([...sentencesOf(phrase)].flatMap(({ tokens }) => tokens.map(keyOf)).join(' '));
  }

  /** Finds the longest cue at each position, among tokens that pass `isFree`. So "no better" hides "no". */
  find(tokens: Token[], isFree: (position: number) => boolean): Cue[] {
    const keys = tokens.map(keyOf);
    const longest = Math.max(this.#longest, this.base ? this.base.#longest : 0);
    const cues: Cue[] = [];
    for (let first = 0; first < tokens.length; first++) {
      let found: Cue | undefined;
      for (let end = first + 1; end <= Math.min(tokens.length, first + longest) && isFree(end - 1); end++) {
        const phrase = keys.slice(first, end).join(' ');
        const kinds = this.#kinds.get(phrase) ?? (this.base ? this.base.#kinds.get(phrase) : undefined);
        if (kinds) found = { kinds, first, end, isOwn: this.base !== undefined && this.#kinds.has(phrase) };
      }
      if (!found) continue;
      cues.push(found);
      first = found.end - 1;
    }
    return cues;
  }
}
