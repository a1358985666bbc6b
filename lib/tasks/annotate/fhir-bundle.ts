import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import { append } from '../../data/multimap.js';
import { invalidCall } from '../../errors.js';
import { describe, parseOptions } from '../../options.js';
import { fhirString, toCodeableConcept } from '../shared/fhir.js';
import type { Mention } from './types.js';

interface FhirResource {
  resourceType:
    | 'Patient'
    | 'Condition'
    | 'Observation'
    | 'FamilyMemberHistory'
    | 'MedicationStatement'
    | 'AdverseEvent';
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

type Entry = NonNullable<Bundle['entry']>[number];
type Reference = { reference: string };

const newUrl = () => `urn:uuid:${randomUUID()}`;
const codeOf = (mention: Mention) =>
  toCodeableConcept({ ...mention, text: mention.expanded ?? mention.text });

function familyHistory(mention: Mention, patient: Reference): FhirResource | undefined {
  const { negated, uncertain, relative = '' } = mention;
  // R4 has no way to say that a relative does not have a condition, or only may have it.
  if (negated || uncertain) return undefined;
  const role = Object.keys(ROLES).find((name) => ROLES[name].test(relative)) ?? 'FAMMEMB';
  return {
    resourceType: 'FamilyMemberHistory',
    status: 'partial',
    patient,
    relationship: coded('v3-RoleCode', role),
    condition: [{ code: codeOf(mention) }],
  };
}

function denial(mention: Mention, subject: Reference): FhirResource {
  return {
    resourceType: 'Observation',
    status: 'preliminary',
    code: codeOf(mention),
    subject,
    ...(mention.uncertain ? { valueCodeableConcept: { text: 'Probably absent' } } : { valueBoolean: false }),
  };
}

function condition(mention: Mention, subject: Reference): FhirResource {
  const { uncertain, historical, severity, outcome } = mention;
  const status = outcome === 'resolved' ? 'resolved' : historical ? 'inactive' : !uncertain && 'active';
  return {
    resourceType: 'Condition',
    ...(status && { clinicalStatus: coded('condition-clinical', status) }),
    ...(uncertain && { verificationStatus: coded('condition-ver-status', 'unconfirmed') }),
    ...(severity && { severity: { text: severity } }),
    code: codeOf(mention),
    subject,
  };
}

function medicationStatus({ hypothetical, uncertain, negated, historical }: Mention): string {
  if (hypothetical && !negated) return 'intended';
  if (uncertain) return 'unknown';
  // In R4, `completed` means "no longer taken", for whatever reason.
  return negated ? 'not-taken' : historical ? 'completed' : 'active';
}

function medicationStatement(mention: Mention, subject: Reference, indications: Mention[]): FhirResource {
  const dose = fhirString(mention.dose ?? '');
  const reasonCode = indications.flatMap((indication) => codeOf(indication) ?? []);
  return {
    resourceType: 'MedicationStatement',
    status: medicationStatus(mention),
    medicationCodeableConcept: codeOf(mention),
    subject,
    ...(reasonCode.length > 0 && { reasonCode }),
    ...(dose && { dosage: [{ text: dose }] }),
  };
}

function adverseEvent(
  mention: Mention,
  subject: Reference,
  result: Reference,
  drugs: Reference[],
): FhirResource {
  const { severity, outcome } = mention;
  return {
    resourceType: 'AdverseEvent',
    actuality: 'actual',
    event: codeOf(mention),
    subject,
    resultingCondition: [result],
    ...(severity && { severity: coded('adverse-event-severity', severity) }),
    ...(outcome && {
      outcome: coded('adverse-event-outcome', outcome === 'improving' ? 'recovering' : outcome),
    }),
    ...(drugs.length > 0 && { suspectEntity: drugs.map((instance) => ({ instance })) }),
  };
}

function resourceOf(mention: Mention, patient: Reference, indications: Mention[]): FhirResource | undefined {
  const { kind, subject, negated, hypothetical, unsupportedLanguage } = mention;
  if (unsupportedLanguage || !codeOf(mention)) return undefined;
  if (kind === 'drug')
    return subject === 'patient' ? medicationStatement(mention, patient, indications) : undefined;
  if (hypothetical || subject === 'other') return undefined;
  if (subject === 'family') return familyHistory(mention, patient);
  return negated ? denial(mention, patient) : condition(mention, patient);
}

function entriesOf(mentions: readonly Mention[], patient: Reference): Entry[] {
  const indications = new Map<number, Mention[]>();
  for (const mention of mentions) {
    if (mention.role !== 'indication' || mention.negated || mention.subject !== 'patient') continue;
    for (const drug of mention.drugs ?? []) append(indications, drug, mention);
  }
  const entries = mentions.map((mention, index) => {
    const resource = resourceOf(mention, patient, indications.get(index) ?? []);
    return resource && { fullUrl: newUrl(), resource };
  });
  const referenceTo = (index: number, type: FhirResource['resourceType']): Reference[] =>
    entries[index]?.resource.resourceType === type ? [{ reference: entries[index].fullUrl }] : [];
  const events = mentions.flatMap((mention, index) => {
    const [result] = referenceTo(index, 'Condition');
    if (!result || mention.role !== 'reaction') return [];
    const drugs = mention.drugs?.flatMap((drug) => referenceTo(drug, 'MedicationStatement')) ?? [];
    return { fullUrl: newUrl(), resource: adverseEvent(mention, patient, result, drugs) };
  });
  return [...entries.filter((entry) => entry !== undefined), ...events];
}

/**
 * One text's mentions as a FHIR R4 collection. The patient's findings are Conditions, and a reaction is an AdverseEvent
 * too. A denied finding is an Observation, a relative's is a FamilyMemberHistory, and the patient's drugs are
 * MedicationStatements. Left out are hypothetical findings, other people's mentions, a relative's that are denied or
 * uncertain, and text in another language. An unsure mention has its text and no code. With no `patient`, the bundle has
 * an empty Patient of its own. Give the array as `annotate` returned it, since `drugs` counts within that.
 */
export function toFhirBundle(mentions: readonly Mention[], options?: { patient?: string }): Bundle {
  const { patient } = parseOptions('toFhirBundle', bundleSchema, options);
  const isMention = (mention: unknown) => typeof Object(mention).negated === 'boolean';
  if (!Array.isArray(mentions) || !mentions.every(isMention)) {
    throw invalidCall('toFhirBundle', `expected the mentions of one text, but got ${describe(mentions)}.`);
  }
  const reference = patient ?? newUrl();
  const entry = entriesOf(mentions, { reference });
  if (!patient) entry.unshift({ fullUrl: reference, resource: { resourceType: 'Patient' } });
  return { resourceType: 'Bundle', type: 'collection', ...(entry.length > 0 && { entry }) };
}
