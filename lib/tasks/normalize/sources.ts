import { z } from 'zod';
import { isIterable } from '../../options.js';
import type { TerminologySource } from '../../terminology/load.js';
import { Terminology } from '../../terminology/terminology.js';
import type { Examples } from './predict/exact.js';

// Schemas for the options that several calls take. The readers check the items themselves.

function isSource(value: unknown): boolean {
  return (typeof value === 'string' && value !== '') || isIterable(value);
}

export function sourceSchema<Source>(items: string): z.ZodType<Source> {
  return z.custom<Source>(isSource, `expected a path, or an iterable of ${items}`);
}

export const examplesSchema = sourceSchema<Examples>('{ text, concept }').optional();

export const terminologySchema = z
  .custom<TerminologySource>(
    (value) => value instanceof Terminology || isSource(value),
    "expected a path, 'hpo', 'mondo', a Terminology or an iterable of { id, name }",
  )
  .optional();

export const maxErrorRateSchema = z.number().gt(0).lt(1).optional();

export const seedSchema = z
  .int()
  .min(0)
  .max(2 ** 32 - 1);
