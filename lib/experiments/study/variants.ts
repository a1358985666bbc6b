import { BertmcnError, calledAs, msg, option } from '../../errors.js';
import { LIMITS, limitError } from '../../limits.js';
import { parseFileOptions, parseOptions } from '../../options.js';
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

/** Lists and validates every combination of a study's variants and grid. Errors name the study's `file`, if it has one. */
export function listVariants(
  study: Study,
  { grid, variants: wanted }: { grid?: Grid; variants?: string[] },
  file?: string,
): Variant[] {
  const named = study.variants?.filter(({ name }) => wanted?.includes(name) ?? true);
  const axes = Object.entries({ ...study.grid, ...grid }).map(
    ([axis, values]) => [axis, [...new Set<unknown>(values)] as Variant['point'][string][]] as const,
  );
  if (axes.some(([axis]) => axis === 'seed')) {
    const cause = msg`seeds are not part of the grid. Give them as ${option('seeds')}.`;
    const message = msg`${file ? `${file}: ` : calledAs('experiment')}${cause}`;
    throw new BertmcnError('INVALID_OPTION', message, { option: 'grid' });
  }
  const count = axes.reduce((product, [, values]) => product * values.length, named?.length ?? 1);
  const max = LIMITS.studyVariants;
  if (count > max)
    throw limitError(`${study.title} has ${count} combinations`, max, 'Give the grid fewer values.');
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
    options: (file ? parseFileOptions : parseOptions)(
      file ?? 'experiment',
      runOptionsSchema,
      variant.options,
    ),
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
