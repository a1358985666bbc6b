import pMap from 'p-map';
import { BertmcnError, type ErrorCode, msg, sourceOf } from '../../errors.js';
import { inform, warn } from '../../io/notices.js';
import type { DeviceOptions } from '../../model/device.js';
import type { ProgressOptions } from '../../progress.js';
import { accuracyOf } from '../metrics/analysis.js';
import { execute } from './execute.js';
import { requireSameFiles } from './identity.js';
import { asSkipReason, type StudyPlan, UNAVAILABLE_CODES } from './plan.js';
import type { RunStore } from './store.js';
import type { Run, RunResult } from './types.js';

/** Executes runs, in this process or on workers. */
export interface Runner {
  concurrency: number;
  execute(
    run: Run,
    options: DeviceOptions & ProgressOptions & { name: string; onStart(): void },
  ): Promise<RunResult>;
}

/** A run is also skipped for a learning rate that is too high, too little memory, or too many frozen layers. */
const RUN_SKIP_CODES: ErrorCode[] = [...UNAVAILABLE_CODES, 'DIVERGED', 'OUT_OF_MEMORY', 'INVALID_OPTION'];

const IN_PROCESS: Runner = {
  concurrency: 1,
  async execute(run, { name, onStart, ...options }) {
    onStart();
    await requireSameFiles(run, { signal: options.signal });
    return execute(run, options);
  },
};

/** Gives every run in the plans its result: the stored one, or else, unless `reportOnly`, a newly computed one. */
export async function runPlans(
  plans: StudyPlan[],
  store: RunStore,
  options: DeviceOptions & ProgressOptions & { reportOnly?: boolean },
  runner = IN_PROCESS,
): Promise<void> {
  const warnNotRun = (reason: BertmcnError) => warn(options, msg`Not run: ${sourceOf(reason)}`);
  const dataSetPlans = plans.flatMap(({ dataSetPlans }) => dataSetPlans);
  const jobs = dataSetPlans.flatMap(({ set, variantPlans }) =>
    variantPlans.flatMap((variantPlan) => variantPlan.runs.map((job) => ({ set, variantPlan, job }))),
  );
  const skipReasons = () =>
    dataSetPlans.flatMap((dataSetPlan) =>
      [dataSetPlan, ...dataSetPlan.variantPlans].flatMap(({ skipReason }) => skipReason ?? []),
    );
  if (jobs.length === 0) throw skipReasons()[0];
  skipReasons().forEach(warnNotRun);
  await store.create();

  for (const { job } of jobs) job.result = await store.read(job.run, options);
  const waiting = jobs.filter(({ job }) => !job.result);
  if (waiting.length < jobs.length)
    inform(options, `${jobs.length - waiting.length} of ${jobs.length} runs are done already.`);
  if (options.reportOnly) return;

  async function attempt(run: Run, name: string, number: number): Promise<RunResult | BertmcnError> {
    // Another process may have done the same run meanwhile.
    const stored = await store.read(run, {});
    if (stored) return stored;
    const onStart = () => inform(options, `Run ${number} of ${waiting.length}: ${name}`);
    const result = await runner
      .execute(run, { ...options, name, onStart })
      .catch((error: unknown) => asSkipReason(error, RUN_SKIP_CODES));
    if (result instanceof BertmcnError) return result;
    await store.write(run, result);
    const { outcomes, seconds, f1 } = result;
    const score = (100 * (f1 ?? accuracyOf(outcomes).accuracy ?? 0)).toFixed(1);
    const metric = f1 === undefined ? 'Accuracy' : 'F1';
    inform(options, `${metric} ${score}% in run ${number}, after ${seconds.toFixed(0)} s of training.`);
    return result;
  }

  // A run that several studies have in common is done only once.
  const attempts = new Map<string, ReturnType<typeof attempt>>();
  await pMap(
    waiting,
    async ({ set, variantPlan, job }, index) => {
      // A run that diverged says nothing of the other folds and seeds. Any other failure would repeat in them.
      if (variantPlan.skipReason && variantPlan.skipReason.code !== 'DIVERGED') return;
      const { run } = job;
      const name = `${variantPlan.variant.name}; ${set.name} fold ${run.fold.number}, seed ${run.seed}`;
      const started = attempts.get(run.key) ?? attempt(run, name, index + 1);
      attempts.set(run.key, started);
      const outcome = await started;
      if (outcome instanceof BertmcnError) {
        variantPlan.skipReason = outcome;
        warnNotRun(outcome);
      } else job.result = outcome;
    },
    { concurrency: runner.concurrency },
  );
  if (jobs.every(({ job }) => !job.result)) throw skipReasons()[0];
}
