import { z } from 'zod';
import type { Corpus } from '../../data/corpus.js';
import { type ColumnOptions, tableOptionsShape } from '../../data/tables/column-options.js';
import type { TerminologySource } from '../../terminology/load.js';
import { resumeShape } from '../../training/options.js';
import {
  type EncoderTrainingOptions,
  encoderTrainingSchema,
  MIN_SEQUENCE_TOKENS,
  sourceSchema,
  terminologySchema,
} from '../shared/options.js';

export interface PretrainOptions
  extends EncoderTrainingOptions,
    Omit<ColumnOptions, 'conceptColumn' | 'nameColumn'> {
  /** Running text: a file or a folder of plain text, tables or XML, or any iterable of documents. */
  corpus: Corpus;
  /** The folder for the new encoder. It is checked before training starts. */
  output: string;
  /** Its one-token names give the tokens their concepts and semantic types. */
  terminology?: TerminologySource;
  /** Instead, a file of `token|CUI|TUI` lines, as UmlsBERT's authors have. Default: the encoder's own. */
  tokenTable?: string;
  /** Whether to learn semantic-type embeddings. Default: wherever the tokens have types. */
  semanticTypes?: boolean;
  /** Whether every token of a masked token's concept is a right answer. Default: wherever there is a token table. */
  multiLabel?: boolean;
  /** Default: one pass over the corpus. */
  steps?: number;
  /** Sequences in a step. Default 32. */
  batchSize?: number;
  /** The length of a sequence. Default 128. */
  maxTokens?: number;
  /** The share of tokens to predict. Default 0.15. */
  maskShare?: number;
  /** The peak rate. Default 5e-5. */
  learningRate?: number;
  /** That of the masked-LM head. Default: the same, or 1e-3 for a head that starts afresh. */
  headLearningRate?: number;
  /** The share of steps over which the rates rise; they then fall to zero. Default 0. */
  warmup?: number;
}

const { conceptColumn, nameColumn, ...columnShape } = tableOptionsShape;

export const pretrainSchema = encoderTrainingSchema.extend({
  corpus: sourceSchema<Corpus>('texts'),
  output: z.string().min(1),
  terminology: terminologySchema,
  multiLabel: z.boolean().optional(),
  steps: z.int().min(1).optional(),
  maskShare: z.number().gt(0).max(1).optional(),
  maxTokens: z.int().min(MIN_SEQUENCE_TOKENS).optional(),
  ...resumeShape,
  ...columnShape,
});
