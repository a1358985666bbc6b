import { createHash } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { z } from 'zod';
import { BertmcnError, fileError, systemCode, throwIfAborted } from '../../../errors.js';
import { choosePlacement, deviceOptionsShape } from '../../../model/device.js';
import { ZERO_FEATURES } from '../../../model/features.js';
import { disposeAll } from '../../../model/shared.js';
import { TorchScriptModule } from '../../../model/torchscript.js';
import { parseOptions, progressOptionsShape, requirePath } from '../../../options.js';
import { openSource } from '../../../pretrained/source.js';
import { readTokenizer } from '../../../pretrained/tokenizer-files.js';
import { loadTerminology, type TerminologySource } from '../../../terminology/load.js';
import { type LoadOptions, terminologySchema } from '../../shared/options.js';
import { CLASSIFIER_HEAD } from '../head-kinds/classifier.js';
import type { RankedCandidates } from './confidence.js';
import { noExactTables } from './exact.js';
import { Predictor } from './predictor.js';
import type { RankOptions } from './ranker.js';
import { resolveLabels } from './torchscript-labels.js';

export interface TorchScriptOptions extends Omit<LoadOptions, 'precision' | 'cache'> {
  /** The tokenizer that the model was trained with: a folder, a preset or a hub id. */
  tokenizer: string;
  /** The concepts' ids in the order of the model's outputs, or a list or table of them, with or without names. */
  labels: string | string[];
  /** Gives the labels their names, types and hierarchy. A label that it has retired is never answered. */
  terminology?: TerminologySource;
  /** Default: as the tokenizer's files say or its vocabulary shows. */
  casing?: 'cased' | 'uncased';
  /** Longer phrases are cut, and flagged `truncated`. Default 64. */
  maxTokens?: number;
}

const optionsSchema = z.strictObject({
  tokenizer: z.string().min(1),
  labels: z.union([z.string().min(1), z.array(z.string().min(1)).min(1)], {
    error: 'expected a path or an array of ids',
  }),
  terminology: terminologySchema,
  casing: z.enum(['cased', 'uncased']).optional(),
  maxTokens: z.int().min(3).default(64),
  ...deviceOptionsShape,
  ...progressOptionsShape,
});

/** One phrase's outputs as concepts. MergedPhrase labels add up, and a retired one counts as "no concept". */
function scoreConcepts(
  outputs: { concept: number | undefined; probability: number }[],
  { count, allowed }: Omit<RankOptions, 'weights'>,
): Omit<RankedCandidates, 'truncated'> {
  // All zeros mean that the phrase's scores were not finite.
  if (outputs[0].probability === 0) return { matches: [], background: 0 };
  const shares = new Map<number, number>();
  let retired = 0;
  for (const { concept, probability } of outputs) {
    if (concept === undefined) retired = Math.max(retired, probability);
    else if (allowed?.[concept] !== 0) shares.set(concept, (shares.get(concept) ?? 0) + probability);
  }
  const matches = [...shares]
    .sort(([, a], [, b]) => b - a)
    .slice(0, count)
    .map(([concept, probability]) => ({ concept, probability, features: ZERO_FEATURES }));
  // With no features, the first match's own score is 0.
  return { matches, background: retired - (matches[0]?.probability ?? 0) };
}

async function hashOf(file: string, settings: unknown): Promise<string> {
  const hash = createHash('sha256').update(JSON.stringify(settings));
  try {
    for await (const chunk of createReadStream(file)) hash.update(chunk);
  } catch (error) {
    throw fileError(error, 'read', file);
  }
  return hash.digest('hex').slice(0, 16);
}

export async function loadTorchScript(file: string, options: TorchScriptOptions): Promise<Predictor> {
  const parsed = parseOptions('loadTorchScript', optionsSchema, options);
  const { maxTokens, casing, signal, onProgress } = parsed;
  const known = parsed.terminology
    ? await loadTerminology(parsed.terminology, { signal, onProgress })
    : undefined;
  const { catalog, outputs } = await resolveLabels(parsed.labels, known, { signal, onProgress });
  const concepts = catalog.concepts.length;
  throwIfAborted(signal);
  const source = await openSource(parsed.tokenizer, { signal, onProgress });
  const { tokenizer, idCount } = await readTokenizer(source, { casing, signal, onProgress });
  const modelId = await hashOf(requirePath('loadTorchScript', file), [
    catalog.concepts,
    outputs,
    tokenizer.casing,
    maxTokens,
  ]);
  const placement = await choosePlacement(parsed);
  await using script = await TorchScriptModule.load(file, placement, tokenizer.padId);

  async function rank(
    texts: string[],
    { count, allowed }: Omit<RankOptions, 'weights'>,
  ): Promise<RankedCandidates[]> {
    const tokens = await tokenizer.encode(texts, maxTokens);
    const width = allowed || concepts < outputs.length ? outputs.length : Math.min(count, concepts);
    const best = await script.topLabels(tokens, width);
    if (best.labels !== outputs.length) {
      const cause = `${file} gives ${best.labels} scores for a phrase, but there are ${outputs.length} labels`;
      throw new BertmcnError(
        'BAD_CHECKPOINT',
        `${cause}. Give one label for each output, in their order, with no title above them.`,
      );
    }
    return texts.map((_, phrase) => {
      const places = Array.from({ length: width }, (_, rank) => phrase * width + rank);
      const ranked = places.map((place) => ({
        concept: outputs[best.concepts[place]],
        probability: best.probabilities[place],
      }));
      return { ...scoreConcepts(ranked, { count, allowed }), truncated: tokens.truncated[phrase] };
    });
  }

  // Tracing can fix a shape or drop the mask unnoticed. Either would make answers depend on the batch.
  const [padded] = await rank(['a', 'a '.repeat(maxTokens), 'a a'], { count: 1 });
  const [alone] = await rank(['a'], { count: 1 });
  if (alone.matches.length === 0 || padded.matches.length === 0) {
    throw new BertmcnError(
      'BAD_CHECKPOINT',
      `${file} gives scores that are not finite numbers. Export it again.`,
    );
  }
  if (Math.abs(alone.matches[0].probability - padded.matches[0].probability) >= 1e-2) {
    const remedy =
      'Trace it in eval mode, on a padded batch, with the attention mask; see docs/torchscript.md.';
    throw new BertmcnError(
      'BAD_CHECKPOINT',
      `${file} scores a phrase differently alone and in a batch. ${remedy}`,
    );
  }

  // A vocabulary that is too small must fail now. Later, one caller's rare word would fail its whole batch.
  const [open, close] = tokenizer.boundaryIds;
  const rarest = { ids: Int32Array.of(open, idCount - 1, close), lengths: Int32Array.of(3) };
  await script.topLabels(rarest, 1).catch((error: unknown) => {
    if (systemCode(error) !== 'BAD_CHECKPOINT') throw error;
    const cause = `${file} does not know all ${idCount} tokens of ${parsed.tokenizer}`;
    throw new BertmcnError('BAD_CHECKPOINT', `${cause}. Give the tokenizer that it was trained with.`, {
      cause: error,
    });
  });

  script.share();
  const info = {
    task: 'normalize' as const,
    modelId,
    head: 'torchscript' as const,
    concepts,
    ...placement,
    maxTokens,
    minConfidence: 0,
    calibrated: false,
  };
  const engine = {
    batchTokens: placement.device === 'cpu' ? 128 * placement.threads : 4096,
    exactMatch: false,
    rank,
    [Symbol.asyncDispose]: () => disposeAll(script),
  };
  return new Predictor(info, engine, {
    kind: CLASSIFIER_HEAD,
    catalog,
    exact: noExactTables(),
    scoring: CLASSIFIER_HEAD.scoring,
  });
}
