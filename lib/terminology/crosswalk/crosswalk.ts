import { z } from 'zod';
import { listFirst, truncate } from '../../data/strings.js';
import { BertmcnError, invalidCall, msg, option } from '../../errors.js';
import { warn } from '../../io/notices.js';
import { isIterable, parseOptions, progressOptionsShape } from '../../options.js';
import type { ProgressOptions } from '../../progress.js';
import { loadTerminology, type TerminologySource } from '../load.js';
import { Terminology } from '../terminology.js';
import type { TerminologyConcept } from '../types.js';
import { readCodeMap } from './code-map.js';
import { ROLL_UP_RULES, rollUpTo } from './roll-up.js';
import type { Crosswalk, Links } from './types.js';

export interface CrosswalkOptions extends ProgressOptions {
  /** Has the cross-references and the hierarchy: `model.terminology`, `'medical'`, a path. `map` needs none. */
  terminology?: TerminologySource;
  /** The prefixes of the terminology's own cross-references to give, such as `UMLS`, or `all`. */
  xrefs?: string[];
  /** Your own map: a table of concepts' ids, other codes and optionally their names; or the codes by concept. */
  map?: string | Record<string, string | string[]>;
  /** The ancestors to roll up to: their ids, `systems` for the body systems, or a MedDRA level such as `HLT`. */
  rollUp?: string[];
  /**
   * What a concept under several of those gets: `all` of them (the default), or the `nearest`, which is the fewest
   * steps up. A tie goes to the one that is listed first.
   */
  rollUpRule?: 'all' | 'nearest';
}

const word = z.string().trim().min(1);
const isSource = (value: unknown) =>
  (typeof value === 'string' && value !== '') || value instanceof Terminology || isIterable(value);

export const crosswalkSchema = z.strictObject({
  terminology: z.custom<TerminologySource>(isSource, 'expected a terminology, or its path').optional(),
  xrefs: z.array(word).min(1).optional(),
  map: z
    .union([z.string().min(1), z.record(word, z.union([word, z.array(word)]))], {
      error: "expected a path, or codes by concepts' ids",
    })
    .optional(),
  rollUp: z.array(word).min(1).optional(),
  rollUpRule: z.enum(ROLL_UP_RULES).optional(),
  ...progressOptionsShape,
});

const prefixOf = (id: string) => id.slice(0, Math.max(0, id.indexOf(':'))).toUpperCase();

/** A concept's cross-references. The id of another terminology's concept that was merged into it is one too. */
function xrefsOf({ id, xrefs = [], altIds = [] }: TerminologyConcept): string[] {
  return [...new Set([...xrefs, ...altIds.filter((other) => prefixOf(other) !== prefixOf(id))])];
}

/** Returns a test of whether a cross-reference has one of the prefixes. Throws for a prefix that no concept has. */
function xrefFilter(prefixes: string[], terminology: Terminology): (xref: string) => boolean {
  const present = new Set<string>();
  for (const concept of terminology.concepts)
    for (const xref of xrefsOf(concept)) present.add(prefixOf(xref));
  const wanted = prefixes.map((prefix) => prefix.toUpperCase().replace(/:$/, ''));
  const missing = wanted.find((prefix) => (prefix === 'ALL' ? present.size === 0 : !present.has(prefix)));
  if (missing === undefined) return (xref) => wanted.includes('ALL') || wanted.includes(prefixOf(xref));
  const cause =
    present.size > 0
      ? `no cross-reference starts with ${missing}. The terminology has ${listFirst([...present].sort(), 30)}`
      : msg`the terminology has no cross-references. Give one that has as ${option('terminology')}, or your own as ${option('map')}`;
  throw new BertmcnError('INVALID_OPTION', msg`${option('xrefs')}: ${cause}.`);
}

export async function loadCrosswalk(options: CrosswalkOptions): Promise<Crosswalk> {
  const parsed = parseOptions('loadCrosswalk', crosswalkSchema, options);
  const { terminology: source, xrefs, map, rollUp, rollUpRule, ...progress } = parsed;
  if (rollUpRule && !rollUp)
    throw invalidCall(
      'loadCrosswalk',
      msg`${option('rollUpRule')} is for ${option('rollUp')}. Give that too.`,
    );
  if (source === undefined && (xrefs || rollUp)) {
    const cause = msg`${option(xrefs ? 'xrefs' : 'rollUp')} needs the terminology. Give ${option('terminology')}, such as medical or a file.`;
    throw invalidCall('loadCrosswalk', cause, 'terminology');
  }
  const terminology = source === undefined ? undefined : await loadTerminology(source, progress);
  const isWanted = terminology && xrefs && xrefFilter(xrefs, terminology);
  const ancestorsOf = terminology && rollUp && rollUpTo(rollUp, rollUpRule ?? 'all', terminology);
  const codes = map === undefined ? undefined : await readCodeMap(map, terminology, progress);

  let hasWarned = false;
  return (id): Links => {
    const concept = id ? terminology?.get(id) : undefined;
    if (id && !concept && (xrefs || rollUp) && !hasWarned) {
      hasWarned = true;
      warn(
        progress,
        `The terminology has no live concept ${truncate(id)}. It gets no cross-reference or ancestor, nor does any other that it lacks.`,
      );
    }
    const mapped = new Map(codes?.get(concept?.id ?? id ?? '')?.map((code) => [code.id, code]));
    return {
      ...(isWanted && { xrefs: concept ? xrefsOf(concept).filter(isWanted) : [] }),
      ...(codes && { mapped: [...mapped.values()] }),
      ...(ancestorsOf && { ancestors: concept ? ancestorsOf(concept.id) : [] }),
    };
  };
}
