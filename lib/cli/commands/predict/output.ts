// Predictions as FHIR and as readable text. The columns of a table are in shared/predictions.ts.
import { type Concept, type Prediction, toCodeableConcept } from '../../../index.js';
import { linksText } from '../../shared/crosswalk.js';
import { reasonText } from '../../shared/reasons.js';
import { align, excerpt, percent, printable } from '../../terminal/text.js';

/** Stands for no answer. FHIR has no empty element, and a missing line would misalign the rest with their rows. */
const ABSENT = {
  extension: [{ url: 'http://hl7.org/fhir/StructureDefinition/data-absent-reason', valueCode: 'unknown' }],
};

export function fhirOf(prediction: Prediction): object {
  return toCodeableConcept(prediction) ?? ABSENT;
}

function conceptCells(lead: string, { id, name }: Concept, confidence: number): string[] {
  return [lead + excerpt(name, 50), printable(id), percent(confidence)];
}

function textRows(prediction: Prediction, allCandidates: boolean): string[][] {
  const { text, status, concept, confidence, candidates, preferredTerm, truncated } = prediction;
  const answer = concept ? conceptCells('', concept, confidence) : ['-', '', ''];
  const remarks = [status, prediction.unsupportedLanguage && 'not English', truncated && 'truncated'];
  const rows = [[excerpt(text), ...answer, remarks.filter(Boolean).join(', '), ...linksText(prediction)]];
  if (prediction.why) rows[0].push(printable(reasonText(prediction)));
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

/** An aligned table, which lists candidates for the unsure phrases, or with `allCandidates` for every phrase. */
export function predictionsText(predictions: Prediction[], allCandidates: boolean): string[] {
  const rows = predictions.flatMap((prediction) => textRows(prediction, allCandidates));
  const links = linksText(predictions[0]).map(() => 'Links');
  const why = predictions.some((prediction) => prediction.why) ? ['Why'] : [];
  return align([['Phrase', 'Concept', 'Id', 'Confidence', 'Status', ...links, ...why], ...rows], [3]);
}
