// Checks that a FHIR request is for the codes, the version and the language that the model has.

import { z } from 'zod';
import { BertmcnError } from '../errors.js';
import type { Terminology } from '../index.js';
import { isBareDate, SNOMED, versionOf } from '../terminology/snomed.js';

/** FHIR requires a system for every code in an expansion. This one is used when the terminology names none. */
export const LOCAL_SYSTEM = 'urn:bertmcn:local';

const repeatable = (item: z.ZodString) => z.union([item, z.array(item)]).optional();
const versioned = repeatable(z.string().regex(/^[^|]+\|.+$/, 'expected SYSTEM|VERSION'));

/** The parameters that may be given several times. */
export const systemShape = {
  'system-version': versioned.describe('SYSTEM|VERSION. Another version than the model has is refused.'),
  'check-system-version': versioned,
  'force-system-version': versioned,
  'exclude-system': repeatable(z.string()).describe("One of the model's own systems is refused."),
};

export const valueSetSchema = z.object({
  url: z.string().optional().describe('The system, SYSTEM?fhir_vs, or SYSTEM?fhir_vs=isa/ID for a subtree'),
  ...systemShape,
  displayLanguage: z.string().optional().describe("Another language than the terminology's is refused."),
});

/** The versions by which each system may be asked for. SNOMED CT's edition without a date means any of its releases. */
type Systems = Map<string, string[]>;

function systemsOf(terminology: Terminology): Systems {
  const systems: Systems = new Map();
  function add(system: string, version?: string): void {
    const known = version && !isBareDate({ system, version }) ? [version] : [];
    const editions = system === SNOMED ? known.map((uri) => uri.replace(/\/version\/\d+$/, '')) : [];
    systems.set(system, [...known, ...editions]);
  }
  add(terminology.info.system ?? LOCAL_SYSTEM, versionOf(terminology));
  for (const { system, version } of terminology.concepts)
    if (system && !systems.has(system)) add(system, version);
  return systems;
}

/** A version of a system that the model does not have is of no concern. */
function requireVersion(canonical: string, systems: Systems): void {
  const [system, ...rest] = canonical.split('|');
  const versions = systems.get(system);
  if (!versions || versions.includes(rest.join('|'))) return;
  const has =
    versions.length > 0 ? `It has ${system}|${versions[0]}` : `Its version of ${system} is not known`;
  throw new BertmcnError('NOT_FOUND', `This server does not have that version. ${has}.`);
}

function requireIncluded(canonical: string, systems: Systems): void {
  const [system, version] = canonical.split('|');
  if (!systems.has(system) || (version && !systems.get(system)?.includes(version))) return;
  throw new BertmcnError('UNSUPPORTED', 'This server cannot exclude a system. Name the one to keep as url.');
}

/** `en` for `en-GB`, and for UMLS's `ENG`. */
function primaryLanguage(tag: string): string | undefined {
  const [code] = /^[a-z]{2,3}(?![a-z])/i.exec(tag) ?? [];
  return code && new Intl.Locale(code).language;
}

/** `wanted` is a tag, or a list like that of `Accept-Language`. */
function requireLanguage(wanted: string, { info: { language = 'en' } }: Terminology): void {
  const ranges = wanted.split(',').map((range) => range.trim());
  const accepted = ranges.filter((range) => !/;\s*q=0(\.0*)?$/.test(range));
  const own = primaryLanguage(language);
  if (accepted.some((range) => range.startsWith('*') || primaryLanguage(range) === own)) return;
  const message = `This server has its names in one language, taken to be ${own}. Leave displayLanguage out.`;
  throw new BertmcnError('UNSUPPORTED', message);
}

/** The concepts that a request names. One for anything else is refused, as our codes would be wrong for it. */
export function scopeOf(
  { url, displayLanguage, ...request }: z.output<typeof valueSetSchema>,
  terminology: Terminology,
): { system?: string; subtree?: string[] } {
  const systems = systemsOf(terminology);
  const [whole] = systems.keys();
  for (const name of ['system-version', 'check-system-version', 'force-system-version'] as const)
    for (const canonical of [request[name] ?? []].flat()) requireVersion(canonical, systems);
  for (const canonical of [request['exclude-system'] ?? []].flat()) requireIncluded(canonical, systems);
  if (displayLanguage) requireLanguage(displayLanguage, terminology);
  if (url === undefined) return {};

  const known: string[] = [];
  for (const [system, versions] of systems) {
    const scope = system === whole ? {} : { system };
    for (const base of new Set([system, ...(system === SNOMED ? versions : [])])) {
      if (url === base || url === `${base}?fhir_vs`) return scope;
      const branch = `${base}?fhir_vs=isa/`;
      const subtree = url.startsWith(branch) ? [url.slice(branch.length)] : [];
      if (terminology.subtree(subtree).size > 0) return { ...scope, subtree };
      known.push(`${base}?fhir_vs`);
    }
  }
  const subtrees = `${systems.size > 1 ? 'SYSTEM' : whole}?fhir_vs=isa/ID for a live concept's subtree`;
  throw new BertmcnError(
    'NOT_FOUND',
    `This server has no such value set. It has ${known.join(', ')}, and ${subtrees}.`,
  );
}
