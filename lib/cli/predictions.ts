import type { Cell } from '../data/tables/cell.js';
import { type Concept, type Prediction, toCodeableConcept } from '../index.js';
import { align, excerpt, percent, printable } from './text.js';

// The forms in which `predict` writes a prediction.

export type Columns = Record<string, (prediction: Prediction) => Cell>;

/** FHIR has no empty element, and leaving the line out would put the rest beside the wrong rows. */
const ABSENT = {
  extension: [{ url: 'http://hl7.org/fhir/StructureDefinition/data-absent-reason', valueCode: 'unknown' }],
};

export function fhirOf(prediction: Prediction): object {
  return toCodeableConcept(prediction) ?? ABSENT;
}

function rounded(confidence: number): number {
  return Number(confidence.toFixed(4));
}

function candidatesCell({ candidates }: Prediction): string {
  const shown = candidates.map(({ concept: { id, name }, confidence }) => {
    return `${name === id ? id : `${id} ${name}`} (${confidence.toFixed(2)})`;
  });
  return shown.join(' | ');
}

export function addedColumns({ hasTerms }: { hasTerms: boolean }): Columns {
  const termColumns: Columns = {
    pt_id: ({ preferredTerm }) => preferredTerm?.concept?.id ?? null,
    pt_name: ({ preferredTerm }) => preferredTerm?.concept?.name ?? null,
    pt_confidence: ({ preferredTerm }) => (preferredTerm ? rounded(preferredTerm.confidence) : null),
  };
  return {
    concept_id: ({ concept }) => concept?.id ?? null,
    concept_name: ({ concept }) => concept?.name ?? null,
    confidence: ({ confidence }) => rounded(confidence),
    status: ({ status }) => status,
    ...(hasTerms && termColumns),
    candidates: candidatesCell,
    truncated: ({ truncated }) => truncated,
    model_id: ({ modelId }) => modelId,
  };
}

function conceptCells(lead: string, { id, name }: Concept, confidence: number): string[] {
  return [lead + excerpt(name, 50), printable(id), percent(confidence)];
}

function textRows(prediction: Prediction, allCandidates: boolean): string[][] {
  const { text, status, concept, confidence, candidates, preferredTerm, truncated } = prediction;
  const answer = concept ? conceptCells('', concept, confidence) : ['-', '', ''];
  const rows = [[excerpt(text), ...answer, truncated ? `${status}, truncated` : status]];
  if (preferredTerm?.concept) {
    rows.push(['', ...conceptCells('  PT: ', preferredTerm.concept, preferredTerm.confidence)]);
  }
  if (status !== 'unsure' && !allCandidates) return rows;
  const ranked = candidates.map((candidate, rank) => [
    '',
    ...conceptCells(`  ${rank + 1}. `, candidate.concept, candidate.confidence),
  ]);
  return [...rows, ...ranked.slice(concept ? 1 : 0)];
}

/** An aligned table. It lists the candidates of the unsure phrases, or else of all. */
export function predictionsText(predictions: Prediction[], allCandidates: boolean): string[] {
  const rows = predictions.flatMap((prediction) => textRows(prediction, allCandidates));
  return align([['Phrase', 'Concept', 'Id', 'Confidence', 'Status'], ...rows], [3]);
}
