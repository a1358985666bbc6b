import type { Span } from '../../../data/annotated/types.js';
import { forEachPaced } from '../../../io/pace.js';
import { rangeOf, type Token, type TokenRange, withSpans } from '../sentences.js';
import { wordSet } from '../words.js';
import { AttributeClassifier, type RuledAttributes } from './attributes.js';
import type { Cue, CueTable } from './cues.js';
import { THIRD_PERSON } from './subject.js';

/** What the cue rules say of a mention that something else found. */
export interface Verdict {
  attributes: RuledAttributes;
  /** Whether its sentence has one of the user's cues. */
  hasOwnCue: boolean;
  /** Where the rules are seldom wrong: the cue stands right by the mention, and is no date or bystander. */
  isPlain: Record<'negated' | 'uncertain' | 'historical' | 'subject', boolean>;
  /** Whether it directly follows words such as "I have". */
  isWriters?: boolean;
  /** The last word for a relative before it, or else the first in its sentence. */
  lastRelative?: string;
}

const AFFIRMED: Verdict = {
  attributes: { negated: false, uncertain: false, historical: false, subject: 'patient' },
  hasOwnCue: false,
  isPlain: { negated: false, uncertain: false, historical: false, subject: false },
};

/** After a person, these show that the finding is theirs. */
const HAVING = wordSet(
  'has had have get gets got suffers suffered developed died is was keeps also does doesnt did didnt might may',
);
const OWN_COMPLAINT = /\bI(?: have| had| get| got|'ve got|'ve had)(?: an?)? $/i;
const SUBORDINATING = wordSet('when whenever if while since after before');

function plainnessOf(tokens: Token[], cues: Cue[], { first }: TokenRange): Verdict['isPlain'] {
  const before = cues.filter(({ end }) => end <= first);
  const denial = before.findLast(({ kinds }) => kinds.has('negated'));
  const listed = tokens.slice(denial?.end ?? first, first).some(({ word }) => word === ',' || word === 'and');
  const person = before.findLast(({ kinds }) => kinds.has('family') || kinds.has('other'));
  const [opening, owner] = [2, 1].map((back) => tokens[(person?.first ?? 0) - back]?.word);
  return {
    negated:
      !listed || tokens.slice(denial?.end, first + 8).some(({ word }) => word === 'or' || word === 'nor'),
    uncertain: true,
    historical: !cues.some(({ kinds }) => kinds.has('historical') && kinds.has('historicalAfter')),
    subject:
      person === undefined
        ? !tokens.slice(0, first).some(({ word }) => THIRD_PERSON.has(word))
        : !SUBORDINATING.has(opening) &&
          !/^(old|an?|the)$|-old$/.test(owner) &&
          (HAVING.has(tokens[person.end]?.word) || person.end === first),
  };
}

export async function applyRules(text: string, mentions: Span[], table: CueTable): Promise<Verdict[]> {
  if (mentions.length === 0) return [];
  const classifier = new AttributeClassifier(table);
  const verdicts = new Map<Span, Verdict>();
  let earlier: string | undefined;
  await forEachPaced(withSpans(text, mentions), ({ sentence, spans }) => {
    const { tokens } = sentence;
    const placed = spans.flatMap((span) =>
      rangeOf(tokens, span).map((range) => ({ span, ranges: [range], known: false })),
    );
    const cues = table.find(tokens, () => true);
    const relatives = cues.filter(({ kinds }) => kinds.has('family')).map(({ first }) => first);
    const wordAt = (position?: number) => tokens[position ?? -1]?.word;
    for (const [index, attributes] of classifier.attributesOf(sentence, placed).entries()) {
      const { span, ranges } = placed[index];
      const lastRelative =
        wordAt(relatives.findLast((at) => at < ranges[0].first) ?? relatives[0]) ?? earlier;
      verdicts.set(span, {
        attributes,
        hasOwnCue: cues.some(({ isOwn }) => isOwn),
        isPlain: plainnessOf(tokens, cues, ranges[0]),
        isWriters: OWN_COMPLAINT.test(text.slice(Math.max(0, span.start - 20), span.start)),
        lastRelative,
      });
    }
    earlier = wordAt(relatives.at(-1)) ?? earlier;
  });
  return mentions.map((mention) => verdicts.get(mention) ?? AFFIRMED);
}
