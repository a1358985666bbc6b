import type { PretrainedEncoder } from './types.js';

const LAYER = /^encoder\.layer\.(\d+)\./;

/** Keeps only the given layers, renumbered from 0. `origins` maps each tensor's new name to its old one. */
export function keepLayers(whole: PretrainedEncoder, layers: number[]) {
  const origins = new Map<string, string>();
  const tensors: PretrainedEncoder['tensors'] = new Map();
  for (const [origin, source] of whole.tensors) {
    const layer = LAYER.exec(origin)?.[1];
    const place = layer === undefined ? undefined : layers.indexOf(Number(layer));
    if (place === -1) continue;
    const name = origin.replace(LAYER, `encoder.layer.${place}.`);
    origins.set(name, origin);
    tensors.set(name, source);
  }
  const document = { ...whole.documents['config.json'], num_hidden_layers: layers.length };
  const documents = { ...whole.documents, 'config.json': document };
  const config = { ...whole.config, layers: layers.length };
  const pretrained: PretrainedEncoder = { ...whole, config, tensors, documents };
  return { pretrained, origins };
}
