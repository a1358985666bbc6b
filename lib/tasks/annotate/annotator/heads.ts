// The annotator's heads, which share one pass of its encoder. Their names and labels are a saved format.
import type { Encoder } from '../../../model/encoder.js';
import { LinearHead, PointerHead } from '../../../model/heads.js';
import { disposeAll } from '../../../model/shared.js';
import type { StoredTensor } from '../../../model/tensor-store.js';
import { Random } from '../../../training/random.js';
import { tagNames } from '../../shared/labelling/tags.js';

export const SPAN_TYPES = ['finding', 'drug', 'drug-class'] as const;
export type SpanType = (typeof SPAN_TYPES)[number];

/** These heads classify each word of a mention. The mention gets the mean of its words' probabilities. */
export const ATTRIBUTE_LABELS = {
  negated: [false, true],
  certainty: ['certain', 'uncertain', 'hypothetical'],
  historical: [false, true],
  subject: ['patient', 'family', 'other'],
  role: [null, 'reaction', 'indication'],
  severity: [null, 'mild', 'moderate', 'severe'],
  outcome: [null, 'ongoing', 'improving', 'resolved', 'fatal'],
} as const;
export type Attribute = keyof typeof ATTRIBUTE_LABELS;
export const ATTRIBUTES = Object.keys(ATTRIBUTE_LABELS) as Attribute[];

/** `spans` gives every word a BIO tag, and `serious` says whether it is part of a serious event. */
export const LABELS = { spans: tagNames([...SPAN_TYPES]), serious: [false, true], ...ATTRIBUTE_LABELS };
export type Classifier = keyof typeof LABELS;
export const CLASSIFIERS = Object.keys(LABELS) as Classifier[];

/** These point from a finding to its drugs, from a drug to its dose, and from a finding to the words that complete it. */
export const POINTERS = ['drugs', 'dose', 'context'] as const;
export type Pointer = (typeof POINTERS)[number];

export type AnnotatorHeads = Record<Classifier, LinearHead> & Record<Pointer, PointerHead>;

/** Reads the heads from a file, or initializes them from a seed. */
export async function openHeads(
  { width, settings: { placement } }: Encoder,
  source: { file: string } | { seed: number },
): Promise<{ byName: AnnotatorHeads } & AsyncDisposable> {
  const heads: Record<string, LinearHead | PointerHead> = {};
  const dispose = () => disposeAll(...Object.values(heads));
  try {
    for (const name of [...CLASSIFIERS, ...POINTERS]) {
      const labels = name in LABELS ? LABELS[name as Classifier].length : 0;
      const [Kind, shape] = [labels > 0 ? LinearHead : PointerHead, { labels, width, placement }];
      heads[name] = await ('file' in source
        ? Kind.read(source.file, shape, `${name}.`)
        : Kind.create(shape, new Random(source.seed, `${name} head`).integer()));
    }
  } catch (error) {
    await dispose();
    throw error;
  }
  return { byName: heads as AnnotatorHeads, [Symbol.asyncDispose]: dispose };
}

/** All the heads' tensors, under the names that they are saved with. */
export function tensorsOf(heads: AnnotatorHeads): StoredTensor[] {
  return Object.entries(heads).flatMap(([owner, { tensors }]) =>
    tensors.map((tensor) => ({ ...tensor, name: `${owner}.${tensor.name}` })),
  );
}
