export const ANNOTATE_FORMATS = ['csv', 'tsv', 'xlsx', 'jsonl', 'html', 'fhir'] as const;

export type AnnotateFormat = (typeof ANNOTATE_FORMATS)[number];
