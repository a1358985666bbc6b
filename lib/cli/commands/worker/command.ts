import { text } from '../../flags/builders.js';
import * as shared from '../../flags/groups.js';
import type { CommandDefinition } from '../definition.js';

export const worker: CommandDefinition = {
  description: 'take shards and runs from Redis, for predict, annotate and experiment',
  arguments: { '[model]': `${shared.ANY_MODEL}; with none, it takes only experiments' runs` },
  flags: [
    text('--redis <url>', `where the work comes from: ${shared.REDIS_ADDRESS}`),
    text('--tagger <dir>', 'a saved tagger, for jobs that annotate with it'),
    text('--annotator <dir>', 'a saved annotator, for jobs that name it'),
    shared.torchScriptFlags(),
    shared.loadFlags(),
  ],
  runsModel: true,
  load: () => import('./action.js'),
};
