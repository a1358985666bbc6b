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
  /** Between two signs of life, and between two looks at the others'. */
  heartbeatMs: 1000,
  /** A worker that is silent for this long counts as dead. */
  leaseMs: 15_000,
  /** A submitter that is silent for this long loses all that it has in Redis. */
  expiryMs: 60_000,
};
