import type { Code, Links } from './types.js';

function codeCells(prefix: string, codes?: Code[]): [string, string][] {
  if (!codes) return [];
  const names = codes.map(({ name }) => name ?? '');
  return [
    [`${prefix}_id`, codes.map(({ id }) => id).join(' | ')],
    [`${prefix}_name`, names.some(Boolean) ? names.join(' | ') : ''],
  ];
}

/** Links as a table's cells, by the names of their columns. */
export function linkCells({ xrefs, mapped, ancestors }: Links): Record<string, string> {
  const codes = [...codeCells('mapped', mapped), ...codeCells('ancestor', ancestors)];
  return { ...(xrefs && { xrefs: xrefs.join(' | ') }), ...Object.fromEntries(codes) };
}
