import type { Encoder } from '../../model/encoder.js';
import { type LoopSettings, type TrainingTask, trainLoop } from '../../training/loop.js';
import { dropWord, misspell, splice } from '../../training/noise.js';
import { Random } from '../../training/random.js';
import { Trainee } from '../../training/trainee.js';

const BATCH_SIZE = 64;

/** `count` of `depth` layers, evenly spaced. The last is always among them: a student learns far less without it. */
export function spreadLayers(depth: number, count: number): number[] {
  if (count === 1) return [depth - 1];
  return Array.from({ length: count }, (_, index) => Math.round((index * (depth - 1)) / (count - 1)));
}

/** A text as it is, or one that somebody might write instead. A source is drawn by the root of its size. */
function drawText(sources: string[][], random: Random): string {
  const shares = sources.map(({ length }) => Math.ceil(Math.sqrt(length)));
  const draw = () => {
    let ticket = random.below(shares.reduce((sum, share) => sum + share));
    let source = 0;
    while (ticket >= shares[source]) ticket -= shares[source++];
    return sources[source][random.below(sources[source].length)];
  };
  const [text, way] = [draw(), random.below(8)];
  if (way < 3) return text;
  if (way === 3) return misspell(text, random);
  return way === 4 ? dropWord(text, random, 2) : splice(text, draw(), random);
}

/** Trains `student` to give `teacher`'s vectors, on the texts of `sources` and on variations of them. */
export async function imitate(
  student: Encoder,
  teacher: Encoder,
  sources: string[][],
  {
    steps,
    ...settings
  }: { steps: number } & Pick<LoopSettings, 'learningRate' | 'seed' | 'journal' | 'signal' | 'onProgress'>,
): Promise<void> {
  const { addon } = student;
  await using trainee = await Trainee.of(student, { dropout: false, mixedPrecision: true });
  // The fastest that the device has: its rounding is far smaller than the student's own error.
  const precision = teacher.precisions[teacher.precisions.length - 1];
  await teacher.prepare(precision);
  const course: TrainingTask = {
    stage: 'distill',
    epochs: 1,
    stepsPerEpoch: steps,
    async *batches() {
      const random = new Random(settings.seed, 'distill');
      for (let step = 0; step < steps; step++) {
        const texts = Array.from({ length: BATCH_SIZE }, () => drawText(sources, random));
        const targets = async () => ({
          vectors: await addon.embed(teacher.network, await teacher.tokenize(texts), precision),
        });
        yield { tokens: await student.tokenize(texts), targets };
      }
    },
  };
  const fixed = { warmup: 0.05, weightDecay: 0.01, maxGradientNorm: 1, patience: 1 };
  await trainLoop(trainee, course, {
    ...settings,
    ...fixed,
    headLearningRate: settings.learningRate,
  });
}
