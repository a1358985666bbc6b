import { holm, meanOf, type PairedTest, pairedTest } from '../metrics/statistics.js';
import type { VariantPlan } from '../run/plan.js';

/** The accuracy of `second` minus that of `first`, on the folds and seeds that both have run. */
export interface Comparison extends PairedTest {
  first: string;
  second: string;
  /** `p` after Holm's correction for all the comparisons on this data set. */
  adjustedP: number;
}

function differOnOneAxis({ variant: a }: VariantPlan, { variant: b }: VariantPlan): boolean {
  return Object.keys(a.point).filter((axis) => a.point[axis] !== b.point[axis]).length === 1;
}

/** Each test row's difference in correctness, averaged over the seeds so that a row counts only once. */
function differencesOf(first: VariantPlan, second: VariantPlan): number[] {
  const byFold = new Map<number, number[][]>();
  for (const { run, result } of first.runs) {
    const counterpart = second.runs.find(
      (other) => other.run.fold.number === run.fold.number && other.run.seed === run.seed,
    );
    const theirs = counterpart?.result?.outcomes;
    if (!result || !theirs) continue;
    const differences = result.outcomes.map(({ right }, row) => Number(theirs[row].right) - Number(right));
    byFold.set(run.fold.number, [...(byFold.get(run.fold.number) ?? []), differences]);
  }
  return [...byFold.values()].flatMap((seeds) =>
    seeds[0].map((_, row) => meanOf(seeds.map((rows) => rows[row]))),
  );
}

/** Tests every pair of variants that differ on exactly one axis. The named variants count as an axis. */
export function compareVariants(variantPlans: VariantPlan[]): Comparison[] {
  const tests = variantPlans.flatMap((first, index) =>
    variantPlans.slice(index + 1).flatMap((second) => {
      const differences = differOnOneAxis(first, second) ? differencesOf(first, second) : [];
      if (differences.length === 0) return [];
      return { first: first.variant.name, second: second.variant.name, ...pairedTest(differences) };
    }),
  );
  const adjusted = holm(tests.map(({ p }) => p));
  return tests.map((test, index) => ({ ...test, adjustedP: adjusted[index] }));
}
