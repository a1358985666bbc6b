import { ReadExamples } from '../../data/examples.js';
import { choosePlacement, type DeviceOptions } from '../../model/device.js';
import { openPretrainedWithoutTypes } from '../../pretrained/index.js';
import { type ProgressOptions, recording, warningsOnly } from '../../progress.js';
import { train } from '../../tasks/index.js';
import { Predictor } from '../../tasks/normalize/index.js';
import { runBaseline } from '../baselines/run.js';
import { outcomesOf } from '../metrics/outcomes.js';
import { runLabeller } from './labeller.js';
import type { Run, RunResult } from './types.js';

/** Trains from fresh weights, and scores the fold's test rows. */
export async function execute(run: Run, options: DeviceOptions & ProgressOptions): Promise<RunResult> {
  const { method, fold, catalog, seed } = run;
  const { device, threads } = options;
  const placement = await choosePlacement(options);
  // Informational notices, such as the advice to calibrate, are dropped, as they would repeat in every run.
  const progress = warningsOnly(options);
  if (method.kind === 'baseline') {
    const { history, ...recorded } = recording(progress);
    const settings = { ...method.options, seed, placement, ...recorded };
    return { ...placement, history, ...(await runBaseline(fold, catalog, settings)) };
  }
  // Download the encoder first, so that the download is not timed.
  await openPretrainedWithoutTypes(method.options.encoder, progress);
  const settings = { seed, device, threads, ...progress };
  if (method.kind !== 'normalize')
    return { ...placement, ...(await runLabeller(method.kind, fold, { ...method.options, ...settings })) };
  const start = performance.now();
  await using model = await train({
    // Results that were stored for the other encoders were made without these.
    ...(method.options.encoder !== 'medical' && { lend: false, balance: false }),
    ...method.options,
    data: new ReadExamples(fold.train),
    validation: fold.validation && new ReadExamples(fold.validation),
    terminology: catalog.terminology,
    overrides: run.overrides && new ReadExamples(run.overrides),
    ...settings,
  });
  const seconds = (performance.now() - start) / 1000;
  const tested = await Predictor.predictLabelled(model, new ReadExamples(fold.test), progress);
  return { ...placement, seconds, history: model.info.history, outcomes: await outcomesOf(tested) };
}
