import type { Attributes } from '../../../data/annotated/types.js';
import { covers, type Sentence, type Token, type TokenRange } from '../sentences.js';
import { BODY_FUNCTIONS, NEGATORS, wordSet } from '../words.js';
import type { Cue, CueKind, CueTable } from './cues.js';
import { datesClause, type ParsedSentence, reachesBack, reachesForward, wordsOf } from './scope.js';
import { PATIENT, type Subject, SubjectTracker, subjectAfter } from './subject.js';

/** The words that start a yes-or-no question. */
const QUESTION_WORDS = wordSet('is are am was could can might do does did would will should has have');
/** Words that show that a dated complaint goes on, as in "started two years ago". */
const ONGOING = wordSet('started start began begun since diagnosed developed noticed');
/** After "never", these deny only the degree, as in "never had a migraine this bad". */
const DEGREE =
  /\b(so|such|this (bad|severe|strong|long|often)|like (this|that|it)|as bad|before|until|till)\b/;
const RETURN =
  /\b((it|they) (is|are|has|have|came)|its|theyre) (come )?(back|returned)\b|\b(still (do|have it|get them)|remains|ongoing)\b/;
/** A heading has at most this many words before its colon. */
const MAX_HEADING_WORDS = 6;

/** A line that ends in one of these words is a heading, even without a colon. */
const TITLES =
  wordSet(`history hx fh fhx pmh pmhx illness complaint examination exam assessment impression plan
  medications allergies systems`);

/** `known` says that its words are a name or an example, and so mean what they say as a whole. */
type RuledMention = { ranges: TokenRange[]; known: boolean };

type ScopedKind = 'negated' | 'uncertain' | 'historical';

/** For each attribute that a cue has set, the cue's words in lower case. */
export type DecidingCues = Partial<Record<ScopedKind | 'subject', string>>;

/** Attributes that have `cues` were decided by the rules. */
export type RuledAttributes = Attributes & { cues?: DecidingCues };

/**
 * Decides by cue rules whether mentions are negated, uncertain or historical, and whom they are about. It keeps state,
 * so it must be given one text's sentences in order.
 */
export class AttributeClassifier {
  readonly #subjects = new SubjectTracker();
  /** The attributes that a heading such as "Family history:" sets, until the next heading or blank line. */
  #section: Subject & { pastHeading?: string } = PATIENT;

  constructor(private readonly table: CueTable) {}

  attributesOf({ tokens, startsParagraph }: Sentence, found: RuledMention[]): RuledAttributes[] {
    const mentions = found.map(({ ranges }) => ({
      first: ranges[0].first,
      end: ranges[ranges.length - 1].end,
    }));
    const isFree = (position: number) =>
      !found.some(({ ranges }) => ranges.some((range) => covers(range, position)));
    const sentence = { tokens, mentions, cues: this.table.find(tokens, isFree) };
    if (startsParagraph) this.#section = PATIENT;
    this.#readHeading(sentence);
    const { pastHeading, ...initial } = this.#section;
    const subjects = this.#subjects.trace(sentence, initial);
    const textOf = (cue?: Cue) => cue && wordsOf(tokens.slice(cue.first, cue.end));
    return mentions.map((mention, index) => {
      const negated =
        textOf(negatingCue(sentence, mention)) ??
        ownNegation(tokens.slice(mention.first, mention.end), found[index]);
      const uncertain =
        textOf(cuesFor(sentence, mention, 'uncertain')[0]) ?? (isInQuestion(sentence, mention) && '?');
      const historical = pastHeading ?? textOf(historicalCue(sentence, mention));
      const { cue: subject, ...person } = subjectAfter(sentence, mention) ?? subjects[mention.first];
      const cues = Object.entries({ negated, uncertain, historical, subject }).filter(([, words]) => words);
      return {
        negated: !!negated,
        uncertain: !!uncertain,
        historical: !!historical,
        ...person,
        cues: Object.fromEntries(cues),
      };
    });
  }

  #readHeading({ tokens, cues, mentions }: ParsedSentence): void {
    const isTitle =
      tokens.every(({ isPunctuation }) => !isPunctuation) && TITLES.has(tokens[tokens.length - 1].word);
    const colon = isTitle ? tokens.length : tokens.findIndex(({ word }) => word === ':');
    if (colon < 1 || colon > MAX_HEADING_WORDS || mentions.some(({ first }) => first < colon)) return;
    const inHeading = (kind: CueKind) => cues.some(({ kinds, end }) => kinds.has(kind) && end <= colon + 1);
    const isRelative = /^(family|fh|fhx)$/.test(tokens[0].word);
    const isPast = inHeading('historical') && !inHeading('ignored');
    const heading = wordsOf(tokens.slice(0, colon));
    if (isRelative) this.#section = { subject: 'family', relative: 'family', cue: heading };
    else if (!inHeading('family')) this.#section = { ...PATIENT, ...(isPast && { pastHeading: heading }) };
  }
}

function cuesFor(sentence: ParsedSentence, mention: TokenRange, kind: ScopedKind): Cue[] {
  return sentence.cues.filter(
    (cue) =>
      (cue.kinds.has(kind) && reachesForward(sentence, cue, mention)) ||
      (cue.kinds.has(`${kind}After`) && reachesBack(sentence, cue, mention)),
  );
}

function negatingCue(sentence: ParsedSentence, mention: TokenRange): Cue | undefined {
  const { tokens } = sentence;
  // "I don't get it any more" is historical, not negated.
  if (/^(anymore|any more)\b/.test(wordsOf(tokens.slice(mention.end, mention.end + 2)))) return undefined;
  return cuesFor(sentence, mention, 'negated').find((cue) => {
    const isNever = tokens.slice(cue.first, cue.end).some(({ word }) => word === 'never');
    // In "fever: no", the cue counts only if it ends the line or the list item.
    const isAnswer = cue.first >= mention.end && tokens[cue.first].isPunctuation;
    if (isAnswer) return tokens[cue.end]?.isPunctuation !== false;
    return !isNever || !DEGREE.test(wordsOf(tokens.slice(cue.end, mention.end + 3)));
  });
}

/**
 * The negation that a mention itself contains. "My chest doesn't hurt" matches as a whole, because the encoder hardly
 * notices the denial. Known phrases are exempt, as "legs don't work" may be a training example.
 */
function ownNegation(words: Token[], { known }: RuledMention): string | undefined {
  const position = words.findIndex(({ word }, at) => at > 0 && NEGATORS.has(word));
  const after = words.slice(position + 1).map(({ word }) => word);
  const isDenial =
    !known &&
    position > 0 &&
    !after.some((word) => BODY_FUNCTIONS.has(word)) &&
    /\b(hurt|ach|itch|sore|pain|swo|swe|bleed|burn|sting|numb|stiff)/.test(after.join(' '));
  return isDenial ? words[position].word : undefined;
}

function isInQuestion({ tokens }: ParsedSentence, mention: TokenRange): boolean {
  const isQuestion = tokens[tokens.length - 1].word === '?';
  const start = tokens.slice(0, mention.first).findLastIndex(({ word }) => word === ',' || word === ';') + 1;
  const isOwn =
    /^(my|the|this)$/.test(tokens[mention.first - 1]?.word) &&
    mention.first - start > 1 &&
    tokens[mention.end]?.word !== '?';
  return isQuestion && QUESTION_WORDS.has(tokens[start].word) && !isOwn;
}

function historicalCue(sentence: ParsedSentence, mention: TokenRange): Cue | undefined {
  const { tokens, cues } = sentence;
  // Only dates are listed as historical cues both before and after a mention.
  const isDate = ({ kinds }: Cue) => kinds.has('historical') && kinds.has('historicalAfter');
  const found = [
    ...cuesFor(sentence, mention, 'historical'),
    ...cues.filter((cue) => isDate(cue) && datesClause(sentence, cue, mention)),
  ];
  const near = tokens.slice(Math.max(0, mention.first - 4), mention.end + 3);
  const goesOn = near.some(({ word }) => ONGOING.has(word));
  const past = found.find((cue) => !(isDate(cue) && goesOn));
  return past && !RETURN.test(wordsOf(tokens.slice(mention.end))) ? past : undefined;
}
