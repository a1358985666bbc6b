import { type Encoder, semanticTypesOf } from '../../model/encoder.js';
import { EncoderTrainer } from '../../model/encoder-trainer.js';
import type { MaskedLmHead } from '../../model/heads.js';
import type { Vocabulary } from '../../tokenizer/vocabulary.js';
import { type LoopResult, type LoopSettings, type RunContext, trainLoop } from '../../training/loop.js';
import { Random } from '../../training/random.js';
import { maskBatch } from './masking.js';
import type { Spool } from './spool.js';

export interface PretrainSettings extends Omit<LoopSettings, 'patience' | keyof RunContext> {
  steps: number;
  batchSize: number;
  maxTokens: number;
  maskShare: number;
  multiLabel: boolean;
  dropout: boolean;
  mixedPrecision: boolean;
}

/** Trains `encoder` and `head` on masked sequences from the spool, and returns the loss curve. */
export async function trainMaskedLm(
  encoder: Encoder,
  head: MaskedLmHead,
  { spool, vocabulary, maskId }: { spool: Spool; vocabulary: Vocabulary; maskId: number },
  settings: PretrainSettings & RunContext,
): Promise<LoopResult['curve']> {
  const { steps, batchSize, multiLabel, seed } = settings;
  const { pretrained } = encoder;
  const masking = {
    boundaryIds: pretrained.tokenizer.boundaryIds,
    maskId,
    ordinary: [...vocabulary.tokens.keys()].filter((id) => vocabulary.isOrdinary(id)),
    share: settings.maskShare,
    synonyms: multiLabel ? pretrained.tokenTable?.synonyms : undefined,
    typeOfToken: semanticTypesOf(pretrained),
  };

  // Each pass over the corpus has its own order and each step its own masks, so a run can resume at any step.
  async function* batches(_epoch: number, skip: number) {
    let order = { pass: -1, sequences: new Uint32Array() };
    for (let step = skip; step < steps; step++) {
      const sequences: number[][] = [];
      for (let drawn = step * batchSize; drawn < (step + 1) * batchSize; drawn++) {
        const pass = Math.floor(drawn / spool.sequences);
        if (pass !== order.pass)
          order = { pass, sequences: await new Random(seed, `pass ${pass}`).permutation(spool.sequences) };
        sequences.push(await spool.read(order.sequences[drawn % spool.sequences]));
      }
      yield maskBatch(sequences, masking, new Random(seed, `masks ${step}`));
    }
  }

  await using trainer = await EncoderTrainer.create(
    encoder,
    { maskedLm: head },
    { ...settings, freeze: false },
  );
  const { curve } = await trainLoop(
    trainer,
    { stage: 'pretrain', epochs: 1, stepsPerEpoch: steps, batches },
    settings,
  );
  return curve;
}
