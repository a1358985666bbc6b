// Which tensors a trainer changes, and the least memory that this takes.

import type { Addon, Placement, Tokens } from '../model/addon.js';
import { isPooler, tensorShapes, WORD_EMBEDDINGS } from '../pretrained/keys.js';
import type { EncoderConfig } from '../pretrained/types.js';
import { elementCount } from '../pretrained/weight-file.js';
import { measureRoom, requireMemory } from './memory.js';

export type TrainerConfig = Parameters<Addon['createTrainer']>[1];
type Scope = Pick<TrainerConfig, 'frozenLayers' | 'maskedLm'>;
export type Shapes = Map<string, number[]>;

const FLOAT_BYTES = 4;

/** The encoder's own tensors that are trained, by the rule of the addon's `EncoderTrainer::isTrainable`. */
export function trainedShapes(config: EncoderConfig, { frozenLayers }: Scope, pooler = false): Shapes {
  function isTrained(name: string): boolean {
    if (isPooler(name)) return pooler;
    if (frozenLayers === undefined) return true;
    const layer = /^encoder\.layer\.(\d+)/.exec(name)?.[1];
    return layer ? Number(layer) >= frozenLayers : name.startsWith('encoder.') && frozenLayers === 0;
  }
  return new Map([...tensorShapes(config)].filter(([name]) => isTrained(name)));
}

/** A head that has a row for each label. */
export function headShapes(labels: number, width: number, hasBias = true): [string, number[]][] {
  const rows: [string, number[]] = ['rows', [labels, width]];
  return hasBias ? [rows, ['bias', [labels]]] : [rows];
}

/** Whether only the rows of the word table that batches have used have moments and gradients. */
export function trainsWordRows({ frozenLayers, maskedLm }: Scope): boolean {
  return frozenLayers === undefined && !maskedLm;
}

function bytesOf(shapes: Iterable<[string, number[]]>): number {
  return FLOAT_BYTES * [...shapes].reduce((sum, [, shape]) => sum + elementCount(shape), 0);
}

export function weightBytes(config: EncoderConfig): number {
  return bytesOf(tensorShapes(config));
}

/** Of one of AdamW's two moments, or of the gradients. */
export function momentBytes(trained: Shapes, scope: Scope): number {
  return bytesOf([...trained].filter(([name]) => name !== WORD_EMBEDDINGS || !trainsWordRows(scope)));
}

/** What a forward pass keeps for the backward one. The last layer is left out, as it may run for [CLS] alone. */
export function activationBytes(
  { layers, hiddenSize, intermediateSize, vocabSize }: EncoderConfig,
  { frozenLayers = 0, maskedLm }: Scope,
  { ids }: Tokens,
  positions = 0,
): number {
  const perToken = Math.max(0, layers - frozenLayers - 1) * (8 * hiddenSize + 2 * intermediateSize);
  return FLOAT_BYTES * (ids.length * perToken + (maskedLm ? 2 * positions * vocabSize : 0));
}

/** Before the weights are read. Without `scope`, they are only to be run. A GPU's allocator refuses by itself. */
export async function requireMemoryFor(
  config: EncoderConfig,
  { device }: Placement,
  scope?: Scope,
): Promise<void> {
  if (device !== 'cpu') return;
  const optimizer = scope ? 3 * momentBytes(trainedShapes(config, scope), scope) : 0;
  const [what, advice] = scope
    ? ['Training this encoder', `Use a smaller one${scope.maskedLm ? '' : ', freeze more layers'}`]
    : ['This encoder', 'Use a smaller one'];
  requireMemory(await measureRoom(), weightBytes(config) + optimizer, what, advice);
}
