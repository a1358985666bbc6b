// Tells other languages from English. A detector alone takes a fifth of short English health phrases for something
// else, so it is asked only about a text whose words are mostly unknown. docs/results/languages.md has the figures.
import type { Span } from '../../data/annotated/types.js';
import { forEachPaced, pacer } from '../../io/pace.js';
import { readMedicalWords } from '../../terminology/medical/words.js';
import { wordsOf } from '../../tokenizer/keys.js';

/** `unclear` is a text with no words, or one whose words are unknown but too few to tell by. */
type Verdict = 'english' | 'foreign' | 'unclear';
type KnowsWord = (word: string) => boolean;

/** A long text is judged by this many characters from its middle. */
const SAMPLE_CHARACTERS = 1000;
/** A text with a lower share of unknown words is English. */
const MIN_UNKNOWN_SHARE = 0.5;
/** A shorter word is in too many languages to count as English: "mi", "de", "con". */
const MIN_KNOWN_LETTERS = 4;
/** The lead over English that another language needs, in eld's raw points, summed over a clause's unknown words. */
const MIN_LEAD = 90;

const LINKS_AND_TAGS = /(?:https?:\/\/|www\.)\S+|[@#]\S+/g;
const CLAUSE_END = /[,;:/+|\n]/;
const WORD = /^\p{L}{2,}$|\p{sc=Han}/u;
/** One Greek letter is no sign of Greek: "μg", "TNFα". */
const OTHER_SCRIPT = /[^\P{L}\p{sc=Latin}]{2,}|\p{sc=Han}/gu;

interface Sample {
  text: string;
  /** The words of each clause. */
  clauses: string[][];
}

function sampleOf(whole: string): Sample {
  const start = Math.max(0, (whole.length - SAMPLE_CHARACTERS) >> 1);
  const text = whole.slice(start, start + SAMPLE_CHARACTERS).replace(LINKS_AND_TAGS, ' ');
  const clauses = text.split(CLAUSE_END).map((clause) => wordsOf(clause).filter((word) => WORD.test(word)));
  return { text, clauses };
}

/** Words are weighed in bytes, as one character of Chinese says as much as several letters. */
const sizeOf = (words: string[]) => Buffer.byteLength(words.join(''));

function isMostlyKnown({ clauses }: Sample, knows: KnowsWord): boolean {
  const words = clauses.flat();
  const unknown = sizeOf(words.filter((word) => !knows(word)));
  const known = sizeOf(words.filter((word) => word.length >= MIN_KNOWN_LETTERS && knows(word)));
  return words.length > 0 && (unknown === 0 || unknown < MIN_UNKNOWN_SHARE * (unknown + known));
}

/** eld scales a score `x` to `x / (x + 25)`, which squeezes the leads that matter here. */
const rawScore = (score = 0) => (25 * score) / (1 - score);

async function detect({ text, clauses }: Sample, knows: KnowsWord): Promise<Verdict> {
  const words = clauses.flat();
  const inOtherScripts = words.flatMap((word) => (knows(word) ? [] : (word.match(OTHER_SCRIPT) ?? [])));
  if (2 * sizeOf(inOtherScripts) > sizeOf(words)) return 'foreign';
  // One word may be a brand or a misspelling.
  if (words.length < 2) return 'unclear';
  const { eld } = await import('eld/extrasmall');
  const { en, ...others } = eld.detect(text).getScores();
  const lead = rawScore(Math.max(0, ...Object.values(others))) - rawScore(en);
  if (lead < 0) return 'english';
  // Counting by the clause keeps a list of unknown drugs from adding up.
  const unknown = Math.max(...clauses.map((clause) => clause.filter((word) => !knows(word)).length));
  return lead * unknown >= MIN_LEAD ? 'foreign' : 'unclear';
}

async function judge(texts: string[], knowsWord: KnowsWord, signal?: AbortSignal): Promise<Verdict[]> {
  const doubtful: [number, Sample][] = [];
  await forEachPaced(
    texts,
    (text, index) => {
      const sample = sampleOf(text);
      if (!isMostlyKnown(sample, knowsWord)) doubtful.push([index, sample]);
    },
    signal,
  );
  const verdicts = texts.map((): Verdict => 'english');
  if (doubtful.length === 0) return verdicts;
  const medicalWords = await readMedicalWords();
  const knows = (word: string) => medicalWords.has(word) || knowsWord(word);
  const pace = pacer(signal);
  for (const [index, sample] of doubtful) {
    if (!isMostlyKnown(sample, knows)) verdicts[index] = await detect(sample, knows);
    await pace();
  }
  return verdicts;
}

/** Whether each phrase is in another language than English. The words that the model knows count as English. */
export async function areForeign(phrases: string[], knowsWord: KnowsWord): Promise<boolean[]> {
  return (await judge(phrases, knowsWord)).map((verdict) => verdict === 'foreign');
}

/**
 * The passages of a text that are in another language. A passage is a run of paragraphs, which blank lines divide.
 * It takes in the unclear ones beside it, such as a greeting or a name.
 */
export async function findForeignPassages(
  text: string,
  knowsWord: KnowsWord,
  signal?: AbortSignal,
): Promise<Span[]> {
  const paragraphs = text.split('\n\n');
  const runs: (Span & { isForeign: boolean })[] = [];
  let start = 0;
  for (const [index, verdict] of (await judge(paragraphs, knowsWord, signal)).entries()) {
    const end = start + paragraphs[index].length;
    const last = runs.at(-1);
    if (verdict !== 'english' && last?.end === start - 2) {
      last.end = end;
      last.isForeign ||= verdict === 'foreign';
    } else if (verdict !== 'english') runs.push({ start, end, isForeign: verdict === 'foreign' });
    start = end + 2;
  }
  return runs.flatMap(({ isForeign, ...span }) => (isForeign ? span : []));
}
