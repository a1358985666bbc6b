import type { Attributes } from '../../../data/annotated/types.js';
import type { TokenRange } from '../sentences.js';
import { wordSet } from '../words.js';
import { isInMention, type ParsedSentence, wordsOf } from './scope.js';

/** `cue` is the words that name a person other than the patient. */
export type Subject = Pick<Attributes, 'subject' | 'relative'> & { cue?: string };

export const PATIENT: Subject = { subject: 'patient' };

const FIRST_PERSON = wordSet('i im ive id me myself patient pt');
export const THIRD_PERSON = wordSet('he she hes shes they theyre theyve his her their');
/** A person named after one of these words is a companion or a listener, and not the one who is ill. */
const ALONGSIDE = wordSet(
  'like with to told tell asked ask called rang visited visiting see saw per by from for than at',
);
const ARTICLES = wordSet('my our a the his her little older younger best');
/** Words that link a complaint to a person after it: "gout in my father", "runs in the family". */
const LOCATIVES = wordSet('in on among');
const LOCATIVE_FILLERS = wordSet('run runs ran is was common both all of');

/** The relative or other person whose cue starts at this position, and where that cue ends. */
function personAt({ tokens, cues }: ParsedSentence, position: number) {
  const { kinds, end = 0 } = cues.find(({ first }) => first === position) ?? {};
  const cue = wordsOf(tokens.slice(position, end));
  const subject: Subject = kinds?.has('family')
    ? { subject: 'family', relative: tokens[position].word, cue }
    : { subject: 'other', cue };
  return kinds?.has('family') || kinds?.has('other') ? { subject, end } : undefined;
}

function wordBefore({ tokens }: ParsedSentence, position: number): number {
  let before = position - 1;
  while (ARTICLES.has(tokens[before]?.word)) before--;
  return before;
}

/** Tracks whom a text is about, sentence by sentence. */
export class SubjectTracker {
  /** The person that "he" and "she" refer to. It is the patient until somebody else is named. */
  #antecedent = PATIENT;

  /** Returns each token's subject: the last person named in its sentence, or else `initial`. */
  trace(sentence: ParsedSentence, initial: Subject): Subject[] {
    const { tokens } = sentence;
    let [current, personEnd] = [initial, -1];
    return tokens.map(({ word }, position) => {
      const person = personAt(sentence, position);
      if (person) {
        const { subject, end } = person;
        this.#antecedent = subject;
        const isAlongside =
          ALONGSIDE.has(tokens[wordBefore(sentence, position)]?.word) &&
          !/^(who|whos|whose|has|had|is|was)$/.test(tokens[tokens[end]?.word === ',' ? end + 1 : end]?.word);
        if (!isAlongside) current = subject;
        personEnd = end;
      } else if (FIRST_PERSON.has(word)) {
        // "I" and "me" do not change the subject in "the friend I live with" or "the man next to me".
        if ((word === 'i' && position === personEnd) || tokens[position - 2]?.word === 'next') return current;
        current = PATIENT;
        if (word === 'patient' || word === 'pt') this.#antecedent = PATIENT;
      } else if (word === 'my' && !/^(in|of|at|from)$/.test(tokens[position - 1]?.word)) current = PATIENT;
      else if (THIRD_PERSON.has(word)) current = this.#antecedent;
      return current;
    });
  }
}

/** A person named after the mention: "diabetes runs in my family". */
export function subjectAfter(sentence: ParsedSentence, mention: TokenRange): Subject | undefined {
  const { tokens } = sentence;
  let position = mention.end;
  const isListed = () => /^(and|or|,)$/.test(tokens[position]?.word) || isInMention(sentence, position);
  while (isListed() || LOCATIVE_FILLERS.has(tokens[position]?.word)) position++;
  if (!LOCATIVES.has(tokens[position]?.word) && tokens[position]?.word !== '(') return undefined;
  do position++;
  while (ARTICLES.has(tokens[position]?.word));
  return personAt(sentence, position)?.subject;
}
