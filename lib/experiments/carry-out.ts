import { BertmcnError } from '../errors.js';
import type { DeviceOptions } from '../model/device.js';
import type { ProgressOptions } from '../progress.js';
import { shareRight } from './analysis.js';
import { asObstacle, RUN_OBSTACLES, type StudyPlan } from './plan.js';
import { execute, type Run, type RunResult, requireSameFiles } from './run.js';
import type { RunStore } from './run-store.js';

/** Where runs are done. */
export interface Runner {
  atOnce: number;
  execute(
    run: Run,
    options: DeviceOptions & ProgressOptions & { name: string; onStart(): void },
  ): Promise<RunResult>;
}

const IN_PROCESS: Runner = {
  atOnce: 1,
  async execute(run, { name, onStart, ...options }) {
    onStart();
    await requireSameFiles(run, { signal: options.signal });
    return execute(run, options);
  },
};

/** Gives each run of the plans its result: the stored one, or else a new one unless `reportOnly`. */
export async function carryOut(
  plans: StudyPlan[],
  store: RunStore,
  options: DeviceOptions & ProgressOptions & { reportOnly?: boolean },
  runner = IN_PROCESS,
): Promise<void> {
  const tell = (message: string, level: 'info' | 'warning' = 'info') =>
    options.onProgress?.({ type: 'notice', level, message });
  const warn = ({ message }: BertmcnError) => tell(`Not run: ${message}`, 'warning');
  const tables = plans.flatMap(({ tables }) => tables);
  const jobs = tables.flatMap(({ set, cells }) =>
    cells.flatMap((cell) => cell.runs.map((job) => ({ set, cell, job }))),
  );
  const obstacles = () =>
    tables.flatMap((table) => [table, ...table.cells].flatMap(({ obstacle }) => obstacle ?? []));
  if (jobs.length === 0) throw obstacles()[0];
  obstacles().forEach(warn);
  await store.create();

  for (const { job } of jobs) job.result = await store.read(job.run, options);
  const waiting = jobs.filter(({ job }) => !job.result);
  if (waiting.length < jobs.length)
    tell(`${jobs.length - waiting.length} of ${jobs.length} runs are done already.`);
  if (options.reportOnly) return;

  async function attempt(run: Run, name: string, number: number): Promise<RunResult | BertmcnError> {
    // Another process may have done the same run meanwhile.
    const stored = await store.read(run, {});
    if (stored) return stored;
    const onStart = () => tell(`Run ${number} of ${waiting.length}: ${name}`);
    const result = await runner
      .execute(run, { ...options, name, onStart })
      .catch((error: unknown) => asObstacle(error, RUN_OBSTACLES));
    if (result instanceof BertmcnError) return result;
    await store.write(run, result);
    const { outcomes, seconds, f1 } = result;
    const score = (100 * (f1 ?? shareRight(outcomes).accuracy ?? 0)).toFixed(1);
    tell(
      `${f1 === undefined ? 'Accuracy' : 'F1'} ${score}% in run ${number}, after ${seconds.toFixed(0)} s of training.`,
    );
    return result;
  }

  // Studies share equal runs.
  const attempts = new Map<string, ReturnType<typeof attempt>>();
  const queue = waiting.entries();
  async function work(): Promise<void> {
    for (const [index, { set, cell, job }] of queue) {
      const { run } = job;
      if (cell.obstacle && cell.obstacle.code !== 'DIVERGED') continue;
      const name = `${cell.variant.name}; ${set.name} fold ${run.fold.number}, seed ${run.seed}`;
      const started = attempts.get(run.key) ?? attempt(run, name, index + 1);
      attempts.set(run.key, started);
      const outcome = await started;
      if (outcome instanceof BertmcnError) {
        cell.obstacle = outcome;
        warn(outcome);
      } else job.result = outcome;
    }
  }
  await Promise.all(Array.from({ length: Math.min(runner.atOnce, waiting.length) }, work));
  if (jobs.every(({ job }) => !job.result)) throw obstacles()[0];
}
