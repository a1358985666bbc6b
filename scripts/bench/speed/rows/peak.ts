import { openPretrained } from '../../../../lib/pretrained/index.js';
import { readManifest } from '../../../../lib/tasks/normalize/store/manifest.js';
import type { Sample } from '../contestants/protocol.js';
import { modelFolder } from '../models.js';
import { pythonVersions, runPython } from '../processes.js';
import { figure, type Line } from '../report.js';
import { settings } from '../settings.js';
import { bulkPhrases, runOurs } from './prediction.js';

/** The encoder's matrix products for the mean phrase, with no padding and nothing that pooling would discard. */
async function usefulWork(folder: string): Promise<{ tokens: number; flops: number }> {
  const { config, tokenizer } = await openPretrained(folder);
  const { pooling, maxTokens } = await readManifest(folder);
  const { hiddenSize: width, intermediateSize, layers } = config;
  const layer = (queries: number, keys: number) =>
    4 * width * (keys * width + queries * (width + intermediateSize + keys));
  const { ids, lengths } = await tokenizer.encode(bulkPhrases, maxTokens);
  const flops = lengths.reduce(
    (sum, length) =>
      sum + (layers - 1) * layer(length, length) + layer(pooling === 'cls' ? 1 : length, length),
    0,
  );
  return { tokens: ids.length / lengths.length, flops: flops / lengths.length };
}

export async function peak(): Promise<Line[]> {
  const { threads, sizes, runs } = settings;
  const { tokens, flops } = await usefulWork(await modelFolder());
  const best = await runPython<Sample & { winner: string }>('gemm', { threads, seconds: sizes.seconds / 2 });
  const ours: Sample[] = [];
  while (ours.length < runs) ours.push({ value: ((await runOurs('fp32', bulkPhrases)).value * flops) / 1e9 });
  const note = [
    `A phrase averages ${figure(tokens)} tokens and ${figure(flops / 1e6)} MFLOP in the encoder's products.`,
    `The peak is the fastest single product: ${best.winner}; ${(await pythonVersions('torch', 'numpy')).join(', ')}.`,
  ].join(' ');
  return [
    { work: 'Useful FLOPs in bulk, fp32', against: 'GEMM peak', unit: 'GFLOP/s', ours, peer: [best], note },
  ];
}
