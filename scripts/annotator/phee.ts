// PHEE (Sun et al. 2022): sentences of case reports, in which people marked drugs, their effects and what they treated.
import type { Span } from '../../lib/data/annotated/types.js';
import type { TrainingMention, TrainingPost } from '../../lib/tasks/annotate/annotator/targets.js';
import { readJsonLines } from '../medical/sources.js';

/** An argument has several mentions, each of one or more pieces. */
type Argument = { text: string[][]; start: number[][] };

interface Event {
  event_type: string;
  Effect?: Argument;
  Subject?: Argument & { Disorder?: Argument };
  Treatment?: Argument & { Drug?: Argument; Disorder?: Argument };
  Negated?: Argument;
}

/** PHEE marks a whole list or clause as one effect, where we mark each finding. */
const SEVERAL = /,| and | or | with |(\s.+){3}|\b(severe|mild|the|an?)\b/i;
const DRUG_NAME = /^[\p{L}\d-]{4,}$/u;

function spansOf(argument?: Argument): Span[] {
  const starts = argument?.start.flat() ?? [];
  return (argument?.text.flat() ?? []).map((text, index) => ({
    start: starts[index],
    end: starts[index] + text.length,
  }));
}

function toPost(text: string, events: Event[]): TrainingPost {
  const mentions: TrainingMention[] = [];
  function add(span: Span, labels: Omit<TrainingMention, keyof Span>): number {
    const known = mentions.findIndex(({ start, end }) => start === span.start && end === span.end);
    if (known < 0) return mentions.push({ ...span, ...labels }) - 1;
    mentions[known].drugs &&= [...mentions[known].drugs, ...(labels.drugs ?? [])];
    return known;
  }
  const words = ({ start, end }: Span) => text.slice(start, end);
  for (const { event_type, Effect, Subject, Treatment, Negated } of events) {
    // Its drugs include classes, which it does not tell apart from names.
    const isName = (span: Span) => DRUG_NAME.test(words(span)) && !words(span).endsWith('s');
    const drugs = spansOf(Treatment?.Drug).map((span) =>
      add(span, { kind: 'drug', isSerious: false, isLoose: !isName(span) }),
    );
    const addFindings = (argument: Argument | undefined, labels: Partial<TrainingMention>) => {
      for (const span of spansOf(argument)) add(span, { isLoose: SEVERAL.test(words(span)), ...labels });
    };
    addFindings(
      Effect,
      event_type === 'Adverse_event' && !Negated ? { role: 'reaction', drugs } : { isLoose: true },
    );
    addFindings(Treatment?.Disorder, { role: 'indication', drugs });
    addFindings(Subject?.Disorder, {});
  }
  return { text, mentions, isPartial: true };
}

export async function readPheeTraining(root: string): Promise<TrainingPost[]> {
  type Sentence = { context: string; annotations: { events: Event[] }[] };
  const sentences = await readJsonLines<Sentence>(root, 'phee/train.jsonl.gz');
  return sentences.map(({ context, annotations }) =>
    toPost(
      context,
      annotations.flatMap(({ events }) => events),
    ),
  );
}
