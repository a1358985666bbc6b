import type { Encoder } from '../../model/encoder.js';
import { MASKED_LM_BIAS, maskedLmShapes } from '../../pretrained/keys.js';

/**
 * Puts the masked-LM head among the encoder's tensors. One that starts afresh passes its input through, and its bias
 * gives each token its frequency in the corpus, so that the first steps do not wreck the encoder to learn that.
 */
export async function addMaskedLmHead(encoder: Encoder, counts: Float64Array): Promise<void> {
  const { addon, tensors, checkpoint } = encoder;
  if (checkpoint.maskedLm) {
    for (const [name, source] of checkpoint.maskedLm)
      await addon.readTensor(tensors, name, source, 'float32');
    return;
  }
  for (const [name, shape] of maskedLmShapes(checkpoint.config)) {
    const mean = Number(name.endsWith('LayerNorm.weight'));
    await addon.fillTensor(tensors, name, { shape, dtype: 'float32', mean, deviation: 0, seed: 0 });
    if (shape.length === 2) await addon.setDiagonal(tensors, name, 1);
  }
  const total = counts.reduce((sum, count) => sum + count + 1, 0);
  const bias = Float32Array.from(counts, (count) => Math.log((count + 1) / total));
  await addon.setTensor(tensors, MASKED_LM_BIAS, bias, [bias.length]);
}
