// Few corpora mark all that the annotator knows. Its own answers stand in for the rest, so that it does not forget them.
import type { AnnotatedPost, Span } from '../../../data/annotated/types.js';
import { CleanText } from '../clean.js';
import type { Annotator } from './annotator.js';
import { labelOf, type Reading } from './read.js';
import { overlaps, type TrainingMention, type TrainingPost } from './targets.js';

function labelsOf(reading: Reading, clean: CleanText): Omit<TrainingMention, keyof Span> {
  const certainty = labelOf(reading, 'certainty');
  const toOriginal = (span: Span) => clean.toOriginal(span);
  const dose = reading.dose && toOriginal(reading.dose);
  return {
    negated: labelOf(reading, 'negated'),
    uncertain: certainty !== 'certain',
    hypothetical: certainty === 'hypothetical',
    historical: labelOf(reading, 'historical'),
    subject: labelOf(reading, 'subject'),
    role: labelOf(reading, 'role'),
    severity: labelOf(reading, 'severity'),
    outcome: labelOf(reading, 'outcome'),
    isSerious: reading.seriousness > 0.5,
    context: reading.context.map(toOriginal),
    dose: dose && clean.original.slice(dose.start, dose.end),
  };
}

function labelsIn(mention: TrainingMention): TrainingMention {
  const given = Object.entries(mention).filter(([, value]) => value !== undefined);
  return { ...Object.fromEntries(given), start: mention.start, end: mention.end };
}

export async function fillInLabels(
  { text, mentions }: AnnotatedPost,
  annotator: Annotator,
  { marksDrugs, signal }: { marksDrugs: boolean; signal?: AbortSignal },
): Promise<TrainingPost> {
  const clean = new CleanText(text);
  const readings = await annotator.read(clean.text, { signal });
  const spans = readings.map((reading) => clean.toOriginal(reading));
  const unmarkedDrugs = spans.filter(
    (span, index) =>
      !marksDrugs && readings[index].type !== 'finding' && !mentions.some((one) => overlaps(one, span)),
  );
  const all: TrainingMention[] = [
    ...mentions,
    ...unmarkedDrugs.map((span) => ({ ...span, kind: 'drug' as const })),
  ];
  const filled = all.map((mention): TrainingMention => {
    const reading = readings[spans.findIndex((span) => overlaps(span, mention))];
    if (!reading) return mention;
    const { context, hypothetical, ...labels } = labelsOf(reading, clean);
    const drugs = [...all.keys()].filter(
      (index) =>
        all[index].kind === 'drug' && reading.drugs.some((drug) => overlaps(spans[drug], all[index])),
    );
    return {
      ...labels,
      ...(mention.uncertain !== false && { hypothetical }),
      ...(!mention.parts && { context: context?.filter((word) => !overlaps(word, mention)) }),
      isClass: mention.kind === 'drug' && reading.type === 'drug-class',
      drugs,
      ...labelsIn(mention),
    };
  });
  return { text, mentions: filled };
}

const UNMARKED = {
  negated: false,
  uncertain: false,
  historical: false,
  subject: 'patient',
  role: null,
  severity: null,
  outcome: null,
  isSerious: false,
  dose: '',
} as const;

/** A new annotator has no answers of its own, and a head that is never taught would answer at random. */
export function withDefaultLabels({ text, mentions }: AnnotatedPost): TrainingPost {
  return {
    text,
    mentions: mentions.map((mention) => ({
      ...UNMARKED,
      drugs: [],
      ...(!mention.parts && { context: [] }),
      ...labelsIn(mention),
    })),
  };
}
