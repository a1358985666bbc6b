export { Annotator, type AnnotatorInfo } from './annotator/annotator.js';
export { AnnotatorSlot, usesAnnotator } from './annotator/choose.js';
export { loadAnnotator } from './annotator/state.js';
export type { AnnotatorOptions } from './annotator/train.js';
export { Comparison, ExpectedCodes, isCoded, kindsWhere } from './comparison.js';
export { scorePosts } from './evaluate.js';
export type { Miss, PostEvaluation } from './evaluation-types.js';
export type { Bundle } from './fhir-bundle.js';
export { postsPage } from './html.js';
export { type AnnotateOptions, annotateSchema, type MentionTagger, readAbbreviations } from './options.js';
export { type Cues, cuesSchema } from './rules/cues.js';
export type { FoundMention, Linker, Mention } from './types.js';
export { readWatchlist } from './watchlist.js';
export { describeAttributes, drugsOf, likeliestConcept, NOT_TRIAGE, nameOf, UNREAD } from './wording.js';

/** Imports the code that reads posts when it is first called, as most programs only predict. */
export const annotateText: typeof import('./annotate.js').annotateText = async (...request) =>
  (await import('./annotate.js')).annotateText(...request);
