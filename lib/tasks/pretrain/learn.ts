import type { Placement } from '../../model/addon.js';
import { Encoder } from '../../model/encoder.js';
import { maskedLmShapes } from '../../pretrained/keys.js';
import type { PretrainedEncoder } from '../../pretrained/types.js';
import type { ProgressOptions } from '../../progress.js';
import type { Vocabulary } from '../../tokenizer/vocabulary.js';
import type { Checkpointer } from '../../training/checkpointer.js';
import { requireMemoryFor } from '../../training/footprint.js';
import { type Batch, type LoopSettings, type TrainingTask, trainLoop } from '../../training/loop.js';
import { Random } from '../../training/random.js';
import type { RunIdentity } from '../../training/run-identity.js';
import { Trainee } from '../../training/trainee.js';
import { addMaskedLmHead } from './head.js';
import { type Masking, maskBatch } from './masking.js';
import type { Spool } from './spool.js';
import { type RunRecord, saveEncoder } from './store.js';

export interface PretrainSettings extends Omit<LoopSettings, 'patience' | 'journal' | keyof ProgressOptions> {
  steps: number;
  batchSize: number;
  maxTokens: number;
  maskShare: number;
  multiLabel: boolean;
  dropout: boolean;
  mixedPrecision: boolean;
}

interface Session extends ProgressOptions {
  settings: PretrainSettings;
  checkpoint: PretrainedEncoder;
  vocabulary: Vocabulary;
  maskId: number;
  spool: Spool;
  placement: Placement;
  output: string;
  run: RunIdentity;
  journal?: Checkpointer;
}

/** Every pass has its own order, and every step its own masks, so a step is the same however the run got there. */
async function* batchesFrom(
  first: number,
  { settings, spool }: Session,
  masking: Masking,
): AsyncIterable<Batch> {
  const { steps, batchSize, seed } = settings;
  let order = { pass: -1, sequences: new Uint32Array() };
  for (let step = first; step < steps; step++) {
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

/** Takes the run to its end, and saves the encoder. */
export async function learn(session: Session): Promise<RunRecord> {
  const { settings, checkpoint, vocabulary, spool, placement, journal, signal, onProgress } = session;
  const { steps, maxTokens, multiLabel, dropout, mixedPrecision, seed } = settings;
  const maskedLm = multiLabel ? 'multi-label' : 'one-label';
  await requireMemoryFor(checkpoint.config, placement, { maskedLm });
  const pooling = checkpoint.pooling ?? 'cls';
  await using encoder = await Encoder.open(
    checkpoint,
    { pooling, highway: false, maxTokens, placement },
    { seed, signal },
  );
  await addMaskedLmHead(encoder, spool.counts);
  const head = maskedLmShapes(checkpoint.config);
  await using trainee = await Trainee.of(encoder, { maskedLm, dropout, mixedPrecision }, head);
  const masking = {
    frame: checkpoint.tokenizer.boundaryIds,
    maskId: session.maskId,
    ordinary: [...vocabulary.tokens.keys()].filter((id) => vocabulary.isOrdinary(id)),
    share: settings.maskShare,
    kin: multiLabel ? checkpoint.tokenTable?.synonyms : undefined,
    typeOfToken: encoder.typeOfToken,
  };
  const course: TrainingTask = {
    stage: 'pretrain',
    epochs: 1,
    stepsPerEpoch: steps,
    batches: () => batchesFrom(0, session, masking),
    batchesAfter: (taken) => batchesFrom(taken, session, masking),
  };
  const { curve } = await trainLoop(trainee, course, {
    ...settings,
    patience: 1,
    journal,
    signal,
    onProgress,
  });
  const record = { run: session.run, seconds: journal?.seconds ?? 0, history: curve };
  await saveEncoder(session.output, record, encoder);
  return record;
}
