// SNOMED CT's editions, and the URIs by which FHIR knows them.

import type { Terminology } from './terminology.js';
import type { TerminologyInfo } from './types.js';

export const SNOMED = 'http://snomed.info/sct';
export const INTERNATIONAL_EDITION = '900000000000207008';
/** The parent of the concepts that stand for modules. */
const MODULE = '900000000000443000';
/** An id that an extension issued ends in a namespace of seven digits, the partition 10 and a check digit. */
const EXTENSION_ID = /^\d{8,}10\d$/;

/** The modules that name national editions, which have other modules too. An edition comes before those within it. */
export const NATIONAL_EDITIONS = [
  '83821000000107', // UK
  '999000041000000102', // UK, with drugs
  '999000031000000106', // UK, clinical
  '32506021000036107', // Australia
  '20611000087101', // Canada
  '21000210109', // New Zealand
  '11000146104', // Netherlands
  '11000172109', // Belgium
  '45991000052106', // Sweden
  '554471000005108', // Denmark
  '731000124108', // US
];

export function editionUri(module: string, date?: string): string {
  return `${SNOMED}/${module}${date ? `/version/${date}` : ''}`;
}

/** A date does not say which edition is meant, so FHIR tells servers to refuse it as a version of SNOMED CT. */
export function isBareDate({ system, version = '' }: TerminologyInfo): boolean {
  return system === SNOMED && /^\d{8}$/.test(version);
}

const inferred = new WeakMap<Terminology, string | undefined>();

/**
 * The terminology's version. A bare date, as release 0.1.0 stored, becomes its edition's URI where the concepts show
 * the edition: by the modules among them, or else by all being international.
 */
export function versionOf(terminology: Terminology): string | undefined {
  if (!isBareDate(terminology.info)) return terminology.info.version;
  if (!inferred.has(terminology)) inferred.set(terminology, inferVersion(terminology));
  return inferred.get(terminology);
}

function inferVersion(terminology: Terminology): string | undefined {
  const { info, concepts } = terminology;
  const national = NATIONAL_EDITIONS.find((id) => terminology.get(id));
  if (national) return editionUri(national, info.version);
  const modules = concepts.filter(({ parents }) => parents?.includes(MODULE));
  const isExtended = (modules.length > 0 ? modules : concepts).some(({ id }) => EXTENSION_ID.test(id));
  return isExtended ? info.version : editionUri(INTERNATIONAL_EDITION, info.version);
}
