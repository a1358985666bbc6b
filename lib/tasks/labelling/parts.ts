import { createHash } from 'node:crypto';
import type { Precision } from '../../model/addon.js';
import type { Encoder } from '../../model/encoder.js';
import { tensorShapes } from '../../pretrained/keys.js';
import { elementCount } from '../../pretrained/weight-file.js';
import type { EpochRecord } from '../../progress.js';
import { headShapes } from '../../training/footprint.js';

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

/** An encoder, with a linear classifier among its tensors. */
export interface LabellerParts
  extends Pick<LabellerInfo, 'task' | 'modelId' | 'labels' | 'precision' | 'training' | 'history'> {
  encoder: Encoder;
  origin: string;
}

export async function identifyLabeller({
  task,
  encoder,
  labels,
}: Pick<LabellerParts, 'task' | 'encoder' | 'labels'>): Promise<string> {
  const hash = createHash('sha256').update(JSON.stringify([task, labels, await encoder.hash()]));
  for (const [name] of headShapes(labels.length, encoder.width))
    hash.update(await encoder.addon.hashTensor(encoder.tensors, name));
  return hash.digest('hex').slice(0, 16);
}

export function labellerInfo(parts: LabellerParts): LabellerInfo {
  const { task, encoder, labels, precision } = parts;
  const { config } = encoder.checkpoint;
  const shapes = [...tensorShapes(config), ...headShapes(labels.length, encoder.width)];
  return {
    task,
    modelId: precision === 'fp32' ? parts.modelId : `${parts.modelId}-${precision}`,
    encoder: parts.origin,
    labels: [...labels],
    parameters: shapes.reduce((sum, [, shape]) => sum + elementCount(shape), 0),
    semanticTypes: config.semanticTypes,
    maxTokens: encoder.settings.maxTokens,
    precision,
    ...encoder.settings.placement,
    training: { ...parts.training },
    history: structuredClone(parts.history),
  };
}
