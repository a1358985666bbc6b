import type { TokenTable } from '../tokenizer/token-table.js';
import type { Tokenizer } from '../tokenizer/tokenizer.js';

export type DType = 'float32' | 'float16' | 'bfloat16' | 'float64' | 'int8' | 'int32' | 'int64';

/** The location of a tensor's little-endian elements, checked against the file's size. The addon reads them. */
export interface TensorSource {
  file: string;
  /** The byte offset of the first element. It is not always a multiple of the element size. */
  offset: number;
  dtype: DType;
  shape: number[];
  /** In elements, never negative. */
  strides: number[];
  /** For an int8 matrix: a column with the number that each row is multiplied by. */
  scales?: TensorSource;
}

/** Writes the contiguous bytes of the tensor `name` at `offset` of an existing file. */
export type TensorWriter = (name: string, file: string, offset: number) => Promise<void>;

export type Architecture = 'bert' | 'roberta' | 'mpnet';
export type Pooling = 'cls' | 'mean';

export interface EncoderConfig {
  /** XLM-R is `roberta`: only its tokenizer differs. */
  architecture: Architecture;
  vocabSize: number;
  hiddenSize: number;
  layers: number;
  heads: number;
  intermediateSize: number;
  /** Rows of the position table. */
  maxPositions: number;
  /** The first token's position: 0, or the padding id plus 1. */
  positionOffset: number;
  /** 0 for MPNet, which has no token types. */
  typeVocabSize: number;
  /** Rows of MPNet's relative attention bias, else 0. */
  relativeBuckets: number;
  /** Rows of UmlsBERT's semantic-type embeddings, including the row for "no type". 0 if there are none. */
  semanticTypes: number;
  layerNormEps: number;
  activation: 'gelu' | 'gelu_tanh' | 'relu';
  hiddenDropout: number;
  attentionDropout: number;
}

export interface PretrainedEncoder {
  /** A hub id or a folder. */
  name: string;
  /** The hub's commit. */
  revision?: string;
  config: EncoderConfig;
  /** The pooling that the encoder's files or its preset state. */
  pooling: Pooling | undefined;
  /** The tensors, named as in Hugging Face's `BertModel` whatever the architecture. The pooler is optional. */
  tensors: Map<string, TensorSource>;
  /** The masked-LM head's tensors under BERT's names, if the weights include all of them. */
  maskedLm?: Map<string, TensorSource>;
  tokenizer: Tokenizer;
  /** Each token's concept and semantic type. It is present whenever `config.semanticTypes` is not 0. */
  tokenTable?: TokenTable;
  /** The config and tokenizer files to write when saving, by file name. Each is bytes or a JSON value. */
  documents: Record<string, Uint8Array | object>;
}
