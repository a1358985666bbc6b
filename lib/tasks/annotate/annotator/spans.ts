// Decides which runs of words are mentions.
import { forEachPaced } from '../../../io/pace.js';
import { decodeEntities } from '../../shared/labelling/tags.js';
import { MIN_SERIOUSNESS } from '../watchlist.js';
import { INABILITY, STOP_WORDS } from '../words.js';
import { LABELS } from './heads.js';
import { type TaggedWords, tidy } from './tagged-words.js';
import { type WordRange, wordsIn, wordsOver } from './word-ranges.js';

export type FoundRange = WordRange & { isKnown?: boolean };

/** "No mention" counts for this share of its probability, so that a doubtful span is kept. */
const NO_MENTION_DISCOUNT = 0.85;
/** These are probabilities that a word is in a mention. */
const MIN_HINT = 0.2;
const SURE_SPAN = 0.7;
const MAX_KNOWN_WORDS = 6;

/** The runs of words that may be a serious event, and that no mention has a part of. */
function missedEvents(tagged: TaggedWords, mentions: WordRange[]): WordRange[] {
  const runs: WordRange[] = [];
  for (const word of tagged.words.keys()) {
    if (tagged.at('serious', word)[1] < MIN_SERIOUSNESS) continue;
    if (runs.at(-1)?.end === word) runs[runs.length - 1].end++;
    else runs.push({ first: word, end: word + 1 });
  }
  const taken = new Set(mentions.flatMap(wordsIn));
  return runs.filter(
    (run) =>
      !STOP_WORDS.has(tagged.textOf(run).toLowerCase()) && !wordsIn(run).some((word) => taken.has(word)),
  );
}

/**
 * The names and examples of the model of concepts that the tags hint at. One stands where no mention is, or in place of
 * the doubtful ones within it.
 */
function withKnownPhrases(
  tagged: TaggedWords,
  mentions: WordRange[],
  isKnown: (phrase: string) => boolean,
): FoundRange[] {
  const tagOf = (word: number) => 1 - tagged.at('spans', word)[0];
  const sure = mentions.filter((range) => wordsIn(range).some((word) => tagOf(word) >= SURE_SPAN));
  const taken = new Set(sure.flatMap(wordsIn));
  const known: FoundRange[] = [];
  for (const word of tagged.words.keys()) {
    if (taken.has(word) || tagOf(word) < MIN_HINT) continue;
    const [range] = wordsIn({ first: Math.max(0, word + 1 - MAX_KNOWN_WORDS), end: word + 1 })
      .flatMap((first) =>
        wordsIn({ first: word, end: Math.min(tagged.words.length, first + MAX_KNOWN_WORDS) }).map((last) => ({
          first,
          end: last + 1,
        })),
      )
      .filter(
        (one) =>
          one.end - one.first > 1 &&
          tagged.isWord(one.first) &&
          tagged.isWord(one.end - 1) &&
          !wordsIn(one).some((at) => taken.has(at)),
      )
      .filter((one) => isKnown(tagged.textOf(one)))
      .sort((a, b) => b.end - b.first - (a.end - a.first));
    if (!range) continue;
    known.push({ ...range, isKnown: true });
    for (const at of wordsIn(range)) taken.add(at);
  }
  const doubtful = mentions.filter((range) => !wordsIn(range).some((word) => taken.has(word)));
  return [...sure, ...doubtful, ...known];
}

/** A mention cannot end in "can't", so it takes the next word too. */
function withVerb(tagged: TaggedWords, { first, end }: WordRange): WordRange {
  const last = first < end ? tagged.textOf({ first, end }).split(/\s/).at(-1) : '';
  const isCut =
    INABILITY.has(last?.toLowerCase().replaceAll("'", '') ?? '') &&
    end < tagged.words.length &&
    tagged.isWord(end);
  return { first, end: isCut ? end + 1 : end };
}

export async function findRanges(
  tagged: TaggedWords,
  isKnown?: (phrase: string) => boolean,
): Promise<FoundRange[]> {
  const probabilities: Float32Array[] = [];
  await forEachPaced(tagged.words, (_, word) => {
    const tags = tagged.at('spans', word).slice();
    tags[0] *= NO_MENTION_DISCOUNT;
    probabilities.push(tags);
  });
  const entities = await decodeEntities(tagged.words, probabilities, LABELS.spans);
  const decoded = entities.map((span) => wordsOver(tagged.words, span));
  const found = isKnown ? withKnownPhrases(tagged, decoded, isKnown) : decoded;
  const ranges = [...found, ...missedEvents(tagged, found)]
    .sort((a, b) => a.first - b.first)
    .map((range) => ({ ...range, ...withVerb(tagged, tidy(tagged, range)) }))
    .filter(({ first, end }) => first < end);
  return ranges.filter(({ first }, index) => index === 0 || first >= ranges[index - 1].end);
}
