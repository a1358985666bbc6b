import { EMBEDDINGS, type Encoder } from '../../model/encoder.js';
import { EncoderTrainer } from '../../model/encoder-trainer.js';
import { DistillationHead } from '../../model/heads.js';
import { type RunContext, trainLoop } from '../../training/loop.js';
import { dropWord, misspell, splice } from '../../training/noise.js';
import { Random } from '../../training/random.js';

const BATCH_SIZE = 64;

/** `count` of `depth` layers, evenly spaced. The last is always among them: a student learns far less without it. */
export function spreadLayers(depth: number, count: number): number[] {
  if (count === 1) return [depth - 1];
  return Array.from({ length: count }, (_, index) => Math.round((index * (depth - 1)) / (count - 1)));
}

/** Draws a text, and often varies it as a person might. A source is picked in proportion to the root of its size. */
function drawText(sources: string[][], random: Random): string {
  const shares = sources.map(({ length }) => Math.ceil(Math.sqrt(length)));
  const draw = () => {
    let ticket = random.below(shares.reduce((sum, share) => sum + share));
    let source = 0;
    while (ticket >= shares[source]) ticket -= shares[source++];
    return sources[source][random.below(sources[source].length)];
  };
  const [text, variation] = [draw(), random.below(8)];
  if (variation < 3) return text;
  if (variation === 3) return misspell(text, random);
  return variation === 4 ? dropWord(text, random, 2) : splice(text, draw(), random);
}

/** Trains `student` to give `teacher`'s vectors, on the texts of `sources` and on variations of them. */
export async function trainStudent(
  student: Encoder,
  teacher: Encoder,
  sources: string[][],
  { steps, ...settings }: { steps: number; learningRate: number; seed: number } & RunContext,
): Promise<void> {
  const options = { freeze: false, dropout: false, mixedPrecision: true } as const;
  await using trainer = await EncoderTrainer.create(student, { teacher: new DistillationHead() }, options);
  // The teacher runs at the device's fastest precision, whose rounding is far smaller than the student's own error.
  const precision = teacher.precisions[teacher.precisions.length - 1];
  await teacher.prepare(precision);
  async function* batches(_epoch: number, skip: number) {
    const random = new Random(settings.seed, 'distill');
    for (let step = 0; step < steps; step++) {
      const texts = Array.from({ length: BATCH_SIZE }, () => drawText(sources, random));
      if (step < skip) continue;
      const targets = await teacher.predict(await teacher.tokenize(texts), precision, {
        teacher: EMBEDDINGS,
      });
      yield { tokens: await student.tokenize(texts), targets };
    }
  }
  const optimizer = {
    headLearningRate: settings.learningRate,
    warmup: 0.05,
    weightDecay: 0.01,
    maxGradientNorm: 1,
  };
  await trainLoop(
    trainer,
    { stage: 'distill', epochs: 1, stepsPerEpoch: steps, batches },
    { ...settings, ...optimizer },
  );
}
