import { createHash } from 'node:crypto';
import type { Encoder } from '../../../model/encoder.js';
import type { LinearHead } from '../../../model/heads.js';
import type { Precision } from '../../../model/types.js';
import { tensorShapes } from '../../../pretrained/keys.js';
import { elementCount } from '../../../pretrained/weight-file.js';
import type { EpochRecord } from '../../../progress.js';
import { type Provenance, publicModelId } from '../store.js';

export interface LabellerInfo<Task extends 'tag' | 'pairs' = 'tag' | 'pairs'> {
  task: Task;
  /** A hash of the weights and labels, for audit trails. It ends in the precision, unless that is fp32. */
  modelId: string;
  /** The encoder that training started from. */
  encoder: string;
  /** A tagger's are `O`, and `B-` and `I-` with each type. */
  labels: string[];
  /** Counted as the papers do: with BERT's pooler, whether or not the task uses it. */
  parameters: number;
  /** The rows of its semantic-type embeddings, or 0. */
  semanticTypes: number;
  maxTokens: number;
  precision: Precision;
  device: string;
  threads: number;
  /** The options that were in force, the data's size and hash, and the epoch kept. */
  training: Record<string, string | number | boolean>;
  history: EpochRecord[];
}

/** Everything that a tagger or a classifier of pairs is made of. */
export interface LabellerState extends Provenance, Pick<LabellerInfo, 'task' | 'labels' | 'precision'> {
  encoder: Encoder;
  head: LinearHead;
}

export async function labellerId({
  task,
  encoder,
  head,
  labels,
}: Pick<LabellerState, 'task' | 'encoder' | 'head' | 'labels'>): Promise<string> {
  const hash = createHash('sha256').update(JSON.stringify([task, labels, await encoder.hash()]));
  return hash
    .update((await head.hash()).join(''))
    .digest('hex')
    .slice(0, 16);
}

export function labellerInfo(state: LabellerState): LabellerInfo {
  const { task, encoder, head, labels, precision } = state;
  const { config } = encoder.pretrained;
  const shapes = [...tensorShapes(config).values(), ...head.tensors.map(({ shape }) => shape)];
  return {
    task,
    modelId: publicModelId(state),
    encoder: state.origin,
    labels: [...labels],
    parameters: shapes.reduce((sum, shape) => sum + elementCount(shape), 0),
    semanticTypes: config.semanticTypes,
    maxTokens: encoder.settings.maxTokens,
    precision,
    ...encoder.settings.placement,
    training: { ...state.training },
    history: structuredClone(state.history),
  };
}
