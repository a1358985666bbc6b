import { forEachPaced } from '../../io/pace.js';

const BRACKETS = /[([]([^()[\]\r\n]{2,120})[)\]]/g;
const SHORT_FORM = /^(?=.*\p{Lu})[\p{L}\p{N}][\p{L}\p{N}&/.-]{1,9}$/u;
/** Matches a possible abbreviation. If the whole match is none, each side of a hyphen or a slash is tried. */
const CANDIDATE = /[\p{L}\p{N}]+(?:[&/.-][\p{L}\p{N}]+)*/gu;
/** How many characters before a bracket are searched for a long form. */
const MAX_LOOKBEHIND = 200;

/**
 * Schwartz and Hearst's algorithm: finds the shortest suffix of `before` that has the short form's letters in order,
 * with the first letter at the start of a word.
 */
function longFormIn(before: string, short: string): string | undefined {
  const letters = [...short.toLowerCase().replace(/[^\p{L}\p{N}]/gu, '')];
  const maxWords = Math.min(letters.length + 5, 2 * letters.length);
  const each = before.trim().split(/\s+/).slice(-maxWords);
  // Where each letter starts a word, the algorithm could stop short: "asthma" has both letters of "allergic asthma (AA)".
  const last = each.slice(-letters.length);
  if (last.map(([initial]) => initial?.toLowerCase()).join('') === letters.join('') && !last.includes(short))
    return last.join(' ');
  const words = each.join(' ');
  let position = words.length;
  for (const [index, letter] of [...letters.entries()].reverse()) {
    const fits = () =>
      words[position].toLowerCase() === letter &&
      (index > 0 || !/[\p{L}\p{N}]/u.test(words[position - 1] ?? ''));
    do position--;
    while (position >= 0 && !fits());
    if (position < 0) return undefined;
  }
  const long = words.slice(words.lastIndexOf(' ', position) + 1);
  return long.length > short.length && !long.split(' ').includes(short) ? long : undefined;
}

/** The abbreviations for one text: the user's, and those that the text defines, which take precedence. */
export class Abbreviations {
  private constructor(
    private readonly forms: Map<string, string>,
    /** Those that the text defines. */
    readonly defined: ReadonlyMap<string, string>,
  ) {}

  /** Finds definitions of the form "long form (LF)" or "LF (long form)". The first one holds for the whole text. */
  static async of(text: string, given: Iterable<[string, string]> = []): Promise<Abbreviations> {
    const defined = new Map<string, string>();
    await forEachPaced(text.matchAll(BRACKETS), ({ 1: inside, index }) => {
      const behind = text.slice(Math.max(0, index - MAX_LOOKBEHIND), index);
      const before = behind.split(/[.;:!?]\s|[()[\]]/).at(-1) ?? '';
      const [first] = inside.trim().split(/[,;]\s/);
      const last = before.trim().split(/\s/).at(-1) ?? '';
      const [short, source] = SHORT_FORM.test(first) ? [first, before] : [last, inside];
      const long = SHORT_FORM.test(short) && !defined.has(short) && longFormIn(source, short);
      if (long && (source === before || long === inside.trim())) defined.set(short, long);
    });
    return new Abbreviations(new Map([...given, ...defined]), defined);
  }

  /** Writes out a phrase's abbreviations, also in the plural. Case matters, unless one was given in lower case. */
  expand(phrase: string): string {
    if (this.forms.size === 0) return phrase;
    const longOf = (word: string) =>
      this.forms.get(word) ??
      this.forms.get(word.toLowerCase()) ??
      (/\p{Lu}s$/u.test(word) ? this.forms.get(word.slice(0, -1)) : this.forms.get(`${word}s`));
    const expandWord = (word: string) => longOf(word) ?? word.replace(/[^/-]+/g, (one) => longOf(one) ?? one);
    const once = (text: string) => text.replace(CANDIDATE, expandWord);
    // A long form may use an earlier abbreviation, as in "attenuated FAP (AFAP)".
    const expanded = once(phrase);
    return expanded === phrase || this.#isCircular(phrase, expanded) ? expanded : once(expanded);
  }

  #isCircular(phrase: string, expanded: string): boolean {
    const words = (phrase.match(CANDIDATE) ?? []).map((word) => word.toLowerCase());
    return words.some((word) => this.forms.has(word) && expanded.toLowerCase().split(' ').includes(word));
  }
}
