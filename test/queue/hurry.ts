// Imported first by every process of these tests: small shards, and short waits for the dead.
import { QUEUE_LIMITS } from '../../lib/limits.js';

Object.assign(QUEUE_LIMITS, { shardRows: 20, heartbeatMs: 100, leaseMs: 3000, expiryMs: 4000 });
