// The scope of a cue. Lay writing is full of "not" and "might" that are about something else, so a cue reaches a
// mention only across words that cannot start another thought, and along a list.

import { covers, type Token, type TokenRange } from '../sentences.js';
import { CONJUNCTIONS, wordSet } from '../words.js';
import type { Cue } from './cues.js';

/** A sentence, with its cues and the extents of its mentions. */
export interface ParsedSentence {
  tokens: Token[];
  cues: Cue[];
  mentions: TokenRange[];
}

/** Words that may stand between a cue and a mention after it. */
const FILLERS =
  wordSet(`a an the any some my his her their this that it its is am are was were be been being have has had having get got
  getting gets feel felt feeling i im ive ill me for of from with in just real really very too so that even all at more much other further
  new mild slight severe bad obvious significant major serious acute chronic current recent known actual frequent occasional sort kind bit
  little touch case bout episode episodes attack attacks sign signs symptom symptoms evidence problem problems trouble issues complaints
  diagnosis diagnosed suffer suffering suffered develop developing developed experience experienced experiencing cause causing ever either
  one single once whatsoever trace making make made me feel gave given caused show reveal demonstrate endorse report notice noticed
  recall beginnings start incl including you he she they
  both left right such like as lot lots still then terrible awful horrible : - ( " “`);
/** Words that may stand between a mention and a cue after it. */
const LINKING_WORDS =
  wordSet(`is was are were has have had been being all both now completely fully really totally finally since also once twice
  badly lot a too : - ( ) ,`);
/** After "and" or a comma, these show that a new clause has begun. */
const CLAUSE_WORDS = wordSet('i im ive we he she they it its my his her their there now then');
const LIST_FILLERS = wordSet('the my his her (');
const DEFINITE = wordSet('the my this these his her');
const PREPOSITIONS = wordSet('for from with about after since when to on at so');
const PRONOUNS = wordSet('it its they that which');
const PRESENT = wordSet('have has am im ive is are get gets still now today currently keep keeps since');
/** How many words before a mention are checked for the present tense. */
const TENSE_WINDOW = 4;
const VERBS = wordSet('is are was were has have keeps started remains continues persists got gets seems');
/** How many other words a list may have between two mentions. They may be items that were not recognized. */
const MAX_UNKNOWN_WORDS = 3;

export const wordsOf = (tokens: Token[]) => tokens.map(({ word }) => word).join(' ');
export const isInMention = ({ mentions }: ParsedSentence, position: number) =>
  mentions.some((mention) => covers(mention, position));
const cueAt = ({ cues }: ParsedSentence, position: number) => cues.find((cue) => covers(cue, position));
const isBarrier = (cue?: Cue) => cue?.kinds.has('ends') || cue?.kinds.has('ignored');

/** Whether a mention starts a new clause and is not a list item, as in "no cough, throat is sore". */
function startsClause({ tokens }: ParsedSentence, from: number, mention: TokenRange): boolean {
  const between = tokens.slice(from, mention.first).map(({ word }) => word);
  const joint = between.findLastIndex((word) => word === ',' || word === 'and');
  if (joint < 0) return false;
  const own = tokens.slice(mention.first, mention.end + 1);
  const hasVerb = own.some(({ word }) => VERBS.has(word));
  return CLAUSE_WORDS.has(between[joint + 1]) || (hasVerb && !between.includes('or'));
}

/** Whether a cue before a mention is about it. */
export function reachesForward(sentence: ParsedSentence, cue: Cue, mention: TokenRange): boolean {
  const { tokens } = sentence;
  if (cue.end > mention.first || startsClause(sentence, cue.end, mention)) return false;
  let [unknownWords, isJoined] = [0, true];
  for (let position = cue.end; position < mention.first; position++) {
    const { word, isPunctuation } = tokens[position];
    const other = cueAt(sentence, position);
    if (isBarrier(other)) return false;
    if (CONJUNCTIONS.has(word)) {
      // The scope ends if this is not a list of complaints, as in "no, a headache" or "no luck and a headache".
      const offersChoice = tokens.slice(position, mention.end + 8).some((next) => next.word === 'or');
      const isList = word === 'nor' || unknownWords === 0 || offersChoice;
      if (position === cue.end || !isList || CLAUSE_WORDS.has(tokens[position + 1].word)) return false;
      [unknownWords, isJoined] = [0, true];
    } else if (isInMention(sentence, position)) [unknownWords, isJoined] = [0, false];
    else if (other || FILLERS.has(word) || word === ')') continue;
    else if (isPunctuation || ++unknownWords > MAX_UNKNOWN_WORDS) return false;
  }
  if (unknownWords === 0)
    return isJoined || isInMention(sentence, mention.first - 1) || tokens[mention.first - 1].word === '(';
  // "Doesn't touch the pain" and "no cream for my rash" presuppose the complaint, and so do not deny it.
  const between = tokens.slice(cue.end, mention.first).map(({ word }) => word);
  const isPresupposed =
    DEFINITE.has(between[between.length - 1]) || between.some((word) => PREPOSITIONS.has(word));
  return isJoined && !isPresupposed;
}

/** Whether a cue after a mention is about it: "fever and cough have resolved". */
export function reachesBack(sentence: ParsedSentence, cue: Cue, mention: TokenRange): boolean {
  if (cue.first < mention.end) return false;
  // "Had awful nausea, but it wore off": a pronoun stands for the last mention before it.
  const subject = sentence.tokens.slice(0, cue.first).findLastIndex(({ word }) => !LINKING_WORDS.has(word));
  if (subject >= mention.end && PRONOUNS.has(sentence.tokens[subject].word) && !cue.kinds.has('historical')) {
    return !sentence.mentions.some(({ first }) => first >= mention.end && first < subject);
  }
  let hasPassed = false;
  for (let position = cue.first - 1; position >= mention.end; position--) {
    const { word } = sentence.tokens[position];
    const isLink = hasPassed ? CONJUNCTIONS.has(word) || LIST_FILLERS.has(word) : LINKING_WORDS.has(word);
    if (isInMention(sentence, position)) hasPassed = true;
    else if (!isLink) return false;
  }
  // In "I have a cough and the fever has gone", the cough has a verb of its own.
  const before = sentence.tokens.slice(Math.max(0, mention.first - 3), mention.first);
  return !hasPassed || !before.some(({ word }) => /^(have|has|got|get|am|im|still|feel)$/.test(word));
}

/** Whether a date, such as "in 2015", applies to a mention. It covers its clause, unless that is in the present. */
export function datesClause({ tokens, cues }: ParsedSentence, date: Cue, mention: TokenRange): boolean {
  const [from, to] = [Math.min(date.end, mention.end), Math.max(date.first, mention.first)];
  if (cues.some((cue) => cue.first >= from && cue.first < to && cue.kinds.has('ends'))) return false;
  const lead = tokens.slice(Math.max(0, mention.first - TENSE_WINDOW), Math.max(mention.end + 1, to));
  return !lead.some(({ word }) => PRESENT.has(word));
}
