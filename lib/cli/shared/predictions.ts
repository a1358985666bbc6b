// The options and the table columns of a prediction, which `predict` and `annotate` share.
import type { Cell } from '../../data/tables/cell.js';
import type { Prediction } from '../../index.js';
import type { ModelTraits } from '../../queue/traits.js';

export const ANSWER_FLAGS = ['topK', 'minConfidence', 'exactMatch', 'types', 'subtree', 'explain'] as const;

type Columns = Record<string, (prediction: Prediction) => Cell>;

export function rounded(confidence: number): number {
  return Number(confidence.toFixed(4));
}

function candidatesCell({ candidates }: Prediction): string {
  const shown = candidates.map(({ concept: { id, name }, confidence }) => {
    return `${name === id ? id : `${id} ${name}`} (${confidence.toFixed(2)})`;
  });
  return shown.join(' | ');
}

export function addedColumns({ hasTerms, annotator }: ModelTraits): Columns {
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
    ...(annotator && { unsupported_language: ({ unsupportedLanguage = false }) => unsupportedLanguage }),
  };
}
