import type { Architecture, EncoderConfig } from './types.js';

export const WORD_EMBEDDINGS = 'embeddings.word_embeddings.weight';
export const SEMANTIC_TYPES = 'embeddings.tui_type_embeddings.weight';
export const MASKED_LM_BIAS = 'cls.predictions.bias';

/** Maps parts of other models' tensor names to `BertModel`'s. `standardIn` marks those that are used for saving. */
const SPELLINGS: { ours: string; theirs: string; standardIn?: Architecture }[] = [
  { ours: '.attention.self.query.', theirs: '.attention.attn.q.', standardIn: 'mpnet' },
  { ours: '.attention.self.key.', theirs: '.attention.attn.k.', standardIn: 'mpnet' },
  { ours: '.attention.self.value.', theirs: '.attention.attn.v.', standardIn: 'mpnet' },
  { ours: '.attention.output.dense.', theirs: '.attention.attn.o.', standardIn: 'mpnet' },
  { ours: '.attention.output.LayerNorm.', theirs: '.attention.LayerNorm.', standardIn: 'mpnet' },
  { ours: 'cls.predictions.transform.dense.', theirs: 'lm_head.dense.' },
  { ours: 'cls.predictions.transform.LayerNorm.', theirs: 'lm_head.layer_norm.' },
  { ours: MASKED_LM_BIAS, theirs: 'lm_head.bias' },
  { ours: '.LayerNorm.weight', theirs: '.LayerNorm.gamma' },
  { ours: '.LayerNorm.bias', theirs: '.LayerNorm.beta' },
];

/** Converts a stored key, without its prefix such as `bert.`, to the name that `BertModel` uses. */
export function canonicalName(key: string): string {
  return SPELLINGS.reduce((name, { ours, theirs }) => name.replace(theirs, ours), key);
}

/** The key under which transformers expects one of our tensors. */
export function standardKey(name: string, architecture: Architecture): string {
  const spellings = SPELLINGS.filter(({ standardIn }) => standardIn === architecture);
  return spellings.reduce((key, { ours, theirs }) => key.replace(ours, theirs), name);
}

export function isPooler(name: string): boolean {
  return name.startsWith('pooler.');
}

/** The shape of every tensor of an encoder, with its pooler, in the order of execution. */
export function tensorShapes(config: EncoderConfig): Map<string, number[]> {
  const { hiddenSize: hidden, intermediateSize: intermediate } = config;
  const shapes = new Map<string, number[]>();
  const table = (name: string, rows: number, columns: number) => {
    if (rows > 0) shapes.set(`${name}.weight`, [rows, columns]);
  };
  const affine = (name: string, ...shape: number[]) => {
    shapes.set(`${name}.weight`, shape).set(`${name}.bias`, [shape[0]]);
  };

  shapes.set(WORD_EMBEDDINGS, [config.vocabSize, hidden]);
  table('embeddings.position_embeddings', config.maxPositions, hidden);
  table('embeddings.token_type_embeddings', config.typeVocabSize, hidden);
  table('embeddings.tui_type_embeddings', config.semanticTypes, hidden);
  affine('embeddings.LayerNorm', hidden);
  table('encoder.relative_attention_bias', config.relativeBuckets, config.heads);
  for (let index = 0; index < config.layers; index++) {
    const layer = `encoder.layer.${index}`;
    for (const part of ['self.query', 'self.key', 'self.value', 'output.dense']) {
      affine(`${layer}.attention.${part}`, hidden, hidden);
    }
    affine(`${layer}.attention.output.LayerNorm`, hidden);
    affine(`${layer}.intermediate.dense`, intermediate, hidden);
    affine(`${layer}.output.dense`, hidden, intermediate);
    affine(`${layer}.output.LayerNorm`, hidden);
  }
  affine('pooler.dense', hidden, hidden);
  return shapes;
}

/** The shapes of the masked-LM head. Its output matrix is left out, because it is tied to the word embeddings. */
export function maskedLmShapes({ hiddenSize, vocabSize }: EncoderConfig): Map<string, number[]> {
  const part = 'cls.predictions.transform';
  return new Map([
    [`${part}.dense.weight`, [hiddenSize, hiddenSize]],
    [`${part}.dense.bias`, [hiddenSize]],
    [`${part}.LayerNorm.weight`, [hiddenSize]],
    [`${part}.LayerNorm.bias`, [hiddenSize]],
    [MASKED_LM_BIAS, [vocabSize]],
  ]);
}
