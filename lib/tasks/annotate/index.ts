export { annotateText } from './annotate.js';
export { Comparison, ExpectedCodes, isCoded, kindsWhere } from './comparison.js';
export { scorePosts } from './evaluate.js';
export type { Miss, PostEvaluation } from './evaluation-types.js';
export { type Bundle, toFhirBundle } from './fhir-bundle.js';
export { describeAttributes, PAGE_END, PAGE_START, postHtml } from './html.js';
export { type AnnotateOptions, annotateSchema, type MentionTagger, readAbbreviations } from './options.js';
export { type Cues, cuesSchema } from './rules/cues.js';
export type { FoundMention, Linker, Mention } from './types.js';
