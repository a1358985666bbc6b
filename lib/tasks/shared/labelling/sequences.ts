import type { LinearTargets } from '../../../model/heads.js';
import { packLabels, type Tokens } from '../../../model/types.js';
import type { PretrainedEncoder } from '../../../pretrained/types.js';
import { Batcher, type SubmitOptions } from '../../../serving/batcher.js';
import type { LabellerState } from './state.js';

/** One input of the encoder, with its special tokens. */
export interface Sequence {
  ids: number[];
  segments?: number[];
  semanticTypes?: number[];
  /** The tokens to classify. With none, the sequence is classified as a whole. */
  positions?: number[];
}

/** All that it takes to turn text into sequences, which is known before any weights are read. */
export interface SequenceFormat {
  pretrained: PretrainedEncoder;
  maxTokens: number;
}

/** A sequence with the right label for each of its positions, or for the whole. */
export interface LabelledSequence extends Sequence {
  labels: number[];
}

export function packSequences(sequences: Sequence[]): { tokens: Tokens; positions?: Int32Array } {
  const joined = (part: 'ids' | 'segments' | 'semanticTypes') =>
    Int32Array.from(sequences.flatMap((one) => one[part] ?? []));
  const [first] = sequences;
  let end = 0;
  const positions = sequences.flatMap(({ ids, positions = [] }) => {
    end += ids.length;
    return positions.map((position) => end - ids.length + position);
  });
  const tokens = {
    ids: joined('ids'),
    lengths: Int32Array.from(sequences, ({ ids }) => ids.length),
    segments: first.segments && joined('segments'),
    semanticTypes: first.semanticTypes && joined('semanticTypes'),
  };
  return { tokens, positions: first.positions && Int32Array.from(positions) };
}

export function packLabelled(sequences: LabelledSequence[]): {
  tokens: Tokens;
  targets: { label: LinearTargets };
} {
  const { tokens, positions } = packSequences(sequences);
  const labels = sequences.flatMap(({ labels }) => labels).map((column, row) => ({ row, column }));
  return { tokens, targets: { label: { ...packLabels(labels), positions } } };
}

/** What a task needs of a model to label its items. */
export interface SequenceClassifier extends SequenceFormat {
  labels: string[];
  /** For each sequence, the labels' probabilities at each of its positions, end to end. */
  classify(sequences: Sequence[]): Promise<Float32Array[]>;
}

type Network = Pick<LabellerState, 'encoder' | 'head' | 'precision'>;

export async function classify(
  { encoder, head, precision }: Network,
  sequences: Sequence[],
): Promise<Float32Array[]> {
  const { tokens, positions } = packSequences(sequences);
  const { flat } = await encoder.predict(tokens, precision, { flat: head.probabilities(positions) });
  const labels = flat.length / (positions ?? sequences).length;
  let end = 0;
  return sequences.map((sequence) => {
    const start = end;
    end += labels * (sequence.positions?.length ?? 1);
    return flat.slice(start, end);
  });
}

/** Makes a classifier for each caller. Their calls are merged into the same batches. */
export function batchedClassifiers(
  model: Network & { labels: string[] },
): (submit: SubmitOptions) => SequenceClassifier {
  const { pretrained, settings, batchTokens } = model.encoder;
  const batcher = new Batcher<undefined, Float32Array, Sequence>({
    batchTokens,
    tokensOf: ({ ids }) => ids.length,
    run: (requests) =>
      classify(
        model,
        requests.map(({ item }) => item),
      ),
  });
  return (submit) => ({
    pretrained,
    maxTokens: settings.maxTokens,
    labels: model.labels,
    classify: (sequences) => batcher.submit(sequences, undefined, submit),
  });
}
