import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import { invalidCall } from '../../errors.js';
import { describe, parseOptions } from '../../options.js';
import { toCodeableConcept } from '../shared/fhir.js';
import type { Mention } from './types.js';

interface FhirResource {
  resourceType: 'Patient' | 'Condition' | 'Observation' | 'FamilyMemberHistory';
  [element: string]: unknown;
}

/** A FHIR R4 `Bundle`. */
export interface Bundle {
  resourceType: 'Bundle';
  type: 'collection';
  entry?: { fullUrl: string; resource: FhirResource }[];
}

const HL7 = 'http://terminology.hl7.org/CodeSystem';
/** HL7's role codes, by the words for them. Any other relative is `FAMMEMB`. */
const ROLES: Record<string, RegExp> = {
  MTH: /^(mother|mum|mom|mam|mummy|mommy)s?$/,
  FTH: /^(father|dad|daddy)s?$/,
  PRN: /^parents?$/,
  SIS: /^sisters?$/,
  BRO: /^brothers?$/,
  DAUC: /^daughters?$/,
  SONC: /^sons?$/,
  CHILD: /^(child|children|kid|baby|toddler)s?$/,
  GRMTH: /^(grandmother|grandma|gran|granny|nan|nana)s?$/,
  GRFTH: /^(grandfather|grandpa|grandad|granddad)s?$/,
  AUNT: /^(aunt|auntie)s?$/,
  UNCLE: /^uncles?$/,
  COUSN: /^cousins?$/,
  HUSB: /^husbands?$/,
  WIFE: /^wifes?$/,
};

const bundleSchema = z.strictObject({
  patient: z.string().regex(/^\S+$/, "expected a reference, such as 'Patient/123'").optional(),
});

const coded = (system: string, code: string) => ({ coding: [{ system: `${HL7}/${system}`, code }] });

function resourceOf(mention: Mention, patient: { reference: string }): FhirResource | undefined {
  const { subject, negated, uncertain, historical, relative = '' } = mention;
  const code = toCodeableConcept({ ...mention, text: mention.expanded ?? mention.text });
  if (!code || subject === 'other') return undefined;
  if (subject === 'family') {
    // R4 has no way to say that a relative does not have a condition, or only may have it.
    if (negated || uncertain) return undefined;
    const role = Object.keys(ROLES).find((name) => ROLES[name].test(relative)) ?? 'FAMMEMB';
    return {
      resourceType: 'FamilyMemberHistory',
      status: 'partial',
      patient,
      relationship: coded('v3-RoleCode', role),
      condition: [{ code }],
    };
  }
  const common = { code, subject: patient };
  if (negated) return { resourceType: 'Observation', status: 'preliminary', ...common, valueBoolean: false };
  return {
    resourceType: 'Condition',
    ...((historical || !uncertain) && {
      clinicalStatus: coded('condition-clinical', historical ? 'inactive' : 'active'),
    }),
    ...(uncertain && { verificationStatus: coded('condition-ver-status', 'unconfirmed') }),
    ...common,
  };
}

/**
 * One text's mentions as a FHIR R4 collection. The patient's are Conditions, a denied one is an Observation whose value
 * is false, and a relative's is a FamilyMemberHistory. Left out are other people's, and a relative's that are denied or
 * uncertain. An unsure mention has its text and no code. With no `patient`, the bundle has an empty Patient of its own.
 */
export function toFhirBundle(mentions: readonly Mention[], options?: { patient?: string }): Bundle {
  const { patient } = parseOptions('toFhirBundle', bundleSchema, options);
  const isMention = (mention: unknown) => typeof Object(mention).negated === 'boolean';
  if (!Array.isArray(mentions) || !mentions.every(isMention)) {
    throw invalidCall('toFhirBundle', `expected the mentions of one text, but got ${describe(mentions)}.`);
  }
  const newUrl = () => `urn:uuid:${randomUUID()}`;
  const reference = patient ?? newUrl();
  const entry = mentions
    .flatMap((mention) => resourceOf(mention, { reference }) ?? [])
    .map((resource) => ({ fullUrl: newUrl(), resource }));
  if (!patient) entry.unshift({ fullUrl: reference, resource: { resourceType: 'Patient' } });
  return { resourceType: 'Bundle', type: 'collection', ...(entry.length > 0 && { entry }) };
}
