// Makes a worker stop in the middle of its shard number HOLD, until a line comes on its standard input.
import './hurry.js';
import { once } from 'node:events';
import { Predictor } from '../../lib/tasks/normalize/predict/predictor.js';

const { predictStream } = Predictor.prototype;
let shards = 0;

Predictor.prototype.predictStream = async function* (...given) {
  if (++shards === Number(process.env.HOLD)) {
    process.stderr.write('Holding.\n');
    await once(process.stdin, 'data');
    process.stdin.destroy();
  }
  yield* predictStream.apply(this, given);
};
