import type { Span } from '../../../data/annotated/types.js';
import { forEachPaced } from '../../../io/pace.js';
import { rangeOf, withSpans } from '../sentences.js';
import { AttributeClassifier, type RuledAttributes } from './attributes.js';
import type { CueTable } from './cues.js';

/** What the cue rules say of a mention that something else found. */
export interface Verdict {
  attributes: RuledAttributes;
  /** Whether its sentence has one of the user's cues. */
  hasOwnCue: boolean;
  /** The last word for a relative before it, or else the first in its sentence. */
  lastRelative?: string;
}

const AFFIRMED: Verdict = {
  attributes: { negated: false, uncertain: false, historical: false, subject: 'patient' },
  hasOwnCue: false,
};

export async function applyRules(text: string, mentions: Span[], table: CueTable): Promise<Verdict[]> {
  if (mentions.length === 0) return [];
  const classifier = new AttributeClassifier(table);
  const verdicts = new Map<Span, Verdict>();
  let earlier: string | undefined;
  await forEachPaced(withSpans(text, mentions), ({ sentence, spans }) => {
    const { tokens } = sentence;
    const placed = spans.flatMap((span) =>
      rangeOf(tokens, span).map((range) => ({ span, ranges: [range], known: true })),
    );
    const cues = table.find(tokens, () => true);
    const relatives = cues.filter(({ kinds }) => kinds.has('family')).map(({ first }) => first);
    const wordAt = (position?: number) => tokens[position ?? -1]?.word;
    for (const [index, attributes] of classifier.attributesOf(sentence, placed).entries()) {
      const { span, ranges } = placed[index];
      const lastRelative =
        wordAt(relatives.findLast((at) => at < ranges[0].first) ?? relatives[0]) ?? earlier;
      verdicts.set(span, { attributes, hasOwnCue: cues.some(({ isOwn }) => isOwn), lastRelative });
    }
    earlier = wordAt(relatives.at(-1)) ?? earlier;
  });
  return mentions.map((mention) => verdicts.get(mention) ?? AFFIRMED);
}
