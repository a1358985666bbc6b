import { isBareDate } from '../../terminology/snomed.js';
import type { Concept, Prediction } from './prediction.js';

export interface Coding {
  system?: string;
  version?: string;
  code: string;
  display: string;
  userSelected: false;
}

/** FHIR R4's type of that name. */
export interface CodeableConcept {
  coding?: Coding[];
  text?: string;
}

/** FHIR's strings allow no control character but tab and line ends, and none may be blank. */
export function fhirString(text: string): string {
  return text
    .toWellFormed()
    .replace(/[^\S \t\r\n]|[^\P{Cc}\t\r\n]/gu, ' ')
    .trim();
}

export function codingOf({ system, version, id, name }: Concept): Omit<Coding, 'userSelected'> {
  return {
    ...(system && { system }),
    ...(system && version && !isBareDate({ system, version }) && { version }),
    code: fhirString(id).replace(/\s+/g, ' '),
    display: fhirString(name),
  };
}

/**
 * A prediction as a FHIR R4 `CodeableConcept`. Only what is sure is coded: any other phrase keeps just its text.
 * A MedDRA answer has its LLT and its PT. An `unsure` phrase has the PT alone, where that is sure.
 * An `empty` prediction gives `undefined`, as FHIR has no empty element.
 */
export function toCodeableConcept({ text, concept, preferredTerm }: Prediction): CodeableConcept | undefined {
  const term = preferredTerm?.concept?.id === concept?.id ? undefined : preferredTerm?.concept;
  const coding = [concept, term].flatMap((coded): Coding[] =>
    coded ? [{ ...codingOf(coded), userSelected: false }] : [],
  );
  const original = fhirString(text);
  if (coding.length === 0 && !original) return undefined;
  return { ...(coding.length > 0 && { coding }), ...(original && { text: original }) };
}
