import { BertmcnError } from '../../errors.js';
import { LIMITS } from '../../limits.js';
import { parseOptions } from '../../options.js';
import { type RunOptions, runOptionsSchema } from './run-options.js';
import type { Grid, Study } from './study.js';

/** One row of a study's table. */
export interface Variant {
  name: string;
  /** The variant's value on each grid axis that has several. The study's named variants form the axis `variant`. */
  point: Record<string, string | number | boolean>;
  options: RunOptions;
  /** The name of the study's variant that it comes from, if any. */
  named?: string;
}

export function showValue(value: unknown): string {
  if (value === false) return 'off';
  return typeof value === 'number' && value > 0 && value <= 1e-3 ? value.toExponential() : String(value);
}

export function nameOf(point: Variant['point']): string {
  return Object.entries(point)
    .map(([axis, value]) =>
      axis === 'variant' || axis === 'encoder' ? value : `${axis} ${showValue(value)}`,
    )
    .join(', ');
}

/** Lists and validates every combination of a study's variants and grid. `caller` is the prefix for errors. */
export function listVariants(
  study: Study,
  { grid, variants: wanted }: { grid?: Grid; variants?: string[] },
  caller: string,
): Variant[] {
  const named = study.variants?.filter(({ name }) => wanted?.includes(name) ?? true);
  const axes = Object.entries({ ...study.grid, ...grid }).map(
    ([axis, values]) => [axis, [...new Set<unknown>(values)] as Variant['point'][string][]] as const,
  );
  if (axes.some(([axis]) => axis === 'seed')) {
    throw new BertmcnError(
      'INVALID_OPTION',
      `${caller}: seeds are not part of the grid. Give them as seeds (--seeds).`,
    );
  }
  const count = axes.reduce((product, [, values]) => product * values.length, named?.length ?? 1);
  if (count > LIMITS.studyVariants) {
    const cause = `${study.title} has ${count} combinations, and the limit is ${LIMITS.studyVariants}`;
    throw new BertmcnError('LIMIT_EXCEEDED', `${cause}. Give the grid fewer values.`);
  }
  let variants: Omit<Variant, 'name'>[] = named?.map(({ name, options }) => ({
    point: { variant: name },
    options: { ...study.options, ...options },
    named: name,
  })) ?? [{ point: {}, options: { ...study.options } }];
  for (const [axis, values] of axes) {
    variants = variants.flatMap((variant) =>
      values.map((value) => ({
        ...variant,
        point: values.length > 1 ? { ...variant.point, [axis]: value } : variant.point,
        options: { ...variant.options, [axis]: value },
      })),
    );
  }
  return variants.map((variant) => ({
    ...variant,
    name: nameOf(variant.point) || 'The model',
    options: parseOptions(caller, runOptionsSchema, variant.options),
  }));
}

/** The published score that the study lists for a variant on a data set. */
export function publishedFor(study: Study, dataSet: string, { named, options }: Variant): number | undefined {
  return study.published?.find(
    (figure) =>
      figure.dataSet === dataSet &&
      figure.variant === named &&
      Object.entries(figure.where ?? {}).every(
        ([name, value]) => options[name as keyof RunOptions] === value,
      ),
  )?.score;
}
