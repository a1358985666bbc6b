// Every stated limit. docs/limits.md lists them for users.
import { BertmcnError } from './errors.js';

/** The stated limits on input. Past one, the call fails quickly with `LIMIT_EXCEEDED` or `QUEUE_FULL`. */
export const LIMITS = {
  /** UTF-16 units in one phrase. Shorter ones that exceed `maxTokens` are cut and flagged `truncated`. */
  phraseLength: 100_000,
  /** UTF-16 units in one text to tag, or one annotated document. */
  documentLength: 2_000_000,
  /** Bytes in one XML file of annotated text or of pairs, which is read whole. */
  annotatedFileBytes: 256 * 2 ** 20,
  /** Types of entity that one tagger learns. */
  entityTypes: 500,
  /** Candidates for one phrase. */
  topK: 100,
  /** Calls waiting on one model. */
  waitingCalls: 50_000,
  /** Phrases or texts in those calls. */
  waitingTexts: 500_000,
  /** UTF-16 units in them. */
  waitingCharacters: 50_000_000,
  /** Bytes in one row of a table or one line of a terminology. */
  rowBytes: 16 * 2 ** 20,
  /** Lines in one quoted cell. In a TSV, a quote that is still open by then is text. */
  cellLines: 50_000,
  /** Columns of a table, or keys of JSON Lines. It is as many as a spreadsheet has. */
  columns: 16_384,
  /** Rows of a sheet, as Excel fixes it. */
  sheetRows: 1_048_576,
  /** UTF-16 units in a cell of a workbook that is written, as Excel fixes it. */
  sheetCellLength: 32_767,
  /** Levels of nesting in JSON, XML or a pickle. A level of FHIR's concepts takes two. */
  nesting: 200,
  /** Times its own size that a zip or gzip file unpacks to, or a sparse table with its empty cells filled in. */
  expansion: 200,
  /** Times the size of their file that tensors take, when they share or repeat its data. */
  tensorExpansion: 16,
  /** Bytes that any file may expand to, however small it is. */
  freeExpansionBytes: 64 * 2 ** 20,
  /** Files in a workbook, a zipped checkpoint or a zipped terminology. */
  archiveEntries: 100_000,
  /** Levels of folders under a folder of annotated text or a corpus. */
  folderDepth: 16,
  /** Levels of folders that are searched for a terminology. Deeper ones are passed over. */
  releaseDepth: 6,
  /** Files and folders that are searched for a terminology. */
  releaseEntries: 20_000,
  /** Bytes of a workbook that are held in memory: its shared strings, or all of it when read from a stream. */
  workbookBytes: 512 * 2 ** 20,
  /** Bytes in a safetensors header or a checkpoint's pickle. */
  tensorHeaderBytes: 100 * 2 ** 20,
  /** Values in a safetensors header, or steps in a checkpoint's pickle. */
  tensorHeaderItems: 1_000_000,
  /** Axes of one tensor. */
  tensorAxes: 16,
  /** UTF-16 units in a tensor's name. */
  tensorNameLength: 1000,
  /** Layers of an encoder. */
  encoderLayers: 1000,
  /** Links followed through other retired concepts, over all of a terminology; and through FHIR's groups. */
  indirectReplacements: 2_000_000,
  /** Names and synonyms in one terminology. */
  terminologyNames: 5_000_000,
  /** Distinct phrases that a student learns from. */
  unlabelledPhrases: 5_000_000,
  /** Codes in a user's map from concepts to other codes. */
  mapCodes: 2_000_000,
  /** Posts in one summary, or in its baseline. */
  summaryPosts: 5_000_000,
  /** Rows of its table, and groups that have a denominator of their own. */
  summaryGroups: 500_000,
  /** Posts summed over all those groups. */
  summaryEntries: 50_000_000,
  /** Distinct phrases that `suggest` chooses from. */
  suggestedFrom: 1_000_000,
  /** Phrases that it chooses to label, and to test on. */
  suggestedPhrases: 10_000,
  /** Labelled rows that `audit` checks. */
  auditedRows: 200_000,
  /** Rows that `compare` predicts. */
  comparedRows: 500_000,
  /** Combinations of one study's variants and grid. */
  studyVariants: 1000,
  /** Numbers in one vector of a word2vec or GloVe file. */
  wordVectorWidth: 8192,
  /** Distinct words that the DNorm baseline learns. */
  dnormWords: 16_000,
  /** Bytes unpacked from one libtorch archive or wheel. */
  archiveBytes: 16 * 2 ** 30,
} as const;

/** The limits of the HTTP server. */
export const SERVER_LIMITS = {
  /** Bytes in the body of a request. */
  requestBytes: 2 * 2 ** 20,
  /** Phrases in one request. */
  requestPhrases: 10_000,
  /** Phrases times `topK` in one request. A text to annotate counts as a phrase for every 100 characters. */
  requestCandidates: 200_000,
  /** The weight of the bulk requests that a server holds at once, in phrases. */
  queuedPhrases: 50_000,
  /** Bytes in a table for the review page, and characters in its cells. */
  reviewBytes: 16 * 2 ** 20,
  /** Its rows. */
  reviewRows: 100_000,
  /** Its cells. */
  reviewCells: 2_000_000,
  /** Seconds that a client may take to send a request, or may leave an answer unread. */
  clientSeconds: 60,
} as const;

/** The sizes, counts and times of work that goes through Redis. */
export const QUEUE_LIMITS = {
  /** Rows in one shard. It ends sooner, once its texts have `shardCharacters`. */
  shardRows: 500,
  shardCharacters: 50_000,
  /** Shards that are read ahead of the output. */
  shardsAhead: 64,
  /** Bytes of JSON in one shard or run, and in its result. */
  messageBytes: 256 * 2 ** 20,
  /** Times that a shard or a run is tried, where it fails or its worker dies. */
  attempts: 3,
  /** Times that one is sent again, where Redis has lost it. */
  resends: 10,
  /** How long a job goes on without Redis, or without a worker, unless `wait` says otherwise. */
  waitSeconds: 60,
  /** The interval at which a process sends its heartbeat, and checks the others'. */
  heartbeatMs: 1000,
  /** A worker that is silent for this long counts as dead. */
  leaseMs: 15_000,
  /** A submitter that is silent for this long loses all that it has in Redis. */
  expiryMs: 60_000,
};

/** The error for an amount that is past a limit, as `cause, and the limit is 100. advice`. */
export function limitError(cause: string, limit: number, advice: string): BertmcnError {
  return new BertmcnError('LIMIT_EXCEEDED', `${cause}, and the limit is ${limit}. ${advice}`);
}

export function requireLength(text: string, where: string): void {
  if (text.length <= LIMITS.phraseLength) return;
  const cause = `${where} has ${text.length} characters`;
  throw limitError(cause, LIMITS.phraseLength, 'Give short phrases, not whole documents.');
}

export function requireDocumentLength(text: string, where: string): void {
  if (text.length <= LIMITS.documentLength) return;
  const cause = `${where} has ${text.length} characters`;
  throw limitError(cause, LIMITS.documentLength, 'Split it into several texts.');
}
