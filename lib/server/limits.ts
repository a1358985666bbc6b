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
