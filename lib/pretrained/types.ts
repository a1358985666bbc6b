import type { TokenTable } from '../tokenizer/token-table.js';
import type { Tokenizer } from '../tokenizer/tokenizer.js';

export type DType = 'float32' | 'float16' | 'bfloat16' | 'float64' | 'int32' | 'int64';

/** Where a tensor's little-endian elements lie. Checked against the file's size; native code reads them. */
export interface TensorSource {
  file: string;
  /** Bytes to the first element. Not always a multiple of the element's size. */
  offset: number;
  dtype: DType;
  shape: number[];
  /** In elements, never negative. */
  strides: number[];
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
  /** Rows of UmlsBERT's table of semantic types, with the one for "no type". Else 0. */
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
  /** What the checkpoint or its preset states. */
  pooling: Pooling | undefined;
  /** Under the names of Hugging Face's `BertModel`, whatever the architecture. The pooler is optional. */
  tensors: Map<string, TensorSource>;
  /** Its masked-LM head, under BERT's names, where it has a whole one. */
  maskedLm?: Map<string, TensorSource>;
  tokenizer: Tokenizer;
  /** Each token's concept and semantic type. There is one wherever the config has `semanticTypes`. */
  tokenTable?: TokenTable;
  /** `config.json` and the tokenizer's files as they are to be saved, by file name: bytes, or a JSON value. */
  documents: Record<string, Uint8Array | object>;
}
