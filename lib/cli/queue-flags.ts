import type { Option } from 'commander';
import { group, number, text } from './flags.js';

const REDIS = '--redis <url>';
const ADDRESS = 'redis://HOST:PORT (default: BERTMCN_REDIS_URL)';

export function queueFlags(): Option[] {
  return group(
    'Workers',
    text(REDIS, `have "bertmcn worker" processes do the work, through ${ADDRESS}`),
    text('--no-redis', 'work in this process, whatever BERTMCN_REDIS_URL says'),
    number('--wait <seconds>', 'how long to go on without Redis, or without a worker (default: 60)'),
  );
}

export function workerFlags(): Option[] {
  return [
    text(REDIS, `where the work comes from: ${ADDRESS}`),
    text('--tagger <dir>', 'a saved tagger, for jobs that annotate with it'),
  ];
}
