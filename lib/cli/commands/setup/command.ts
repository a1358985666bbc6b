import { text } from '../../flags/builders.js';
import type { CommandDefinition } from '../definition.js';

export const setup: CommandDefinition = {
  description: 'install libtorch and compile the addon, where either is missing',
  flags: [
    text('--cuda', 'install a libtorch that can use NVIDIA GPUs (about 4 GB)'),
    text('-q, --quiet', 'print nothing where there is nothing to do'),
  ],
  load: () => import('./action.js'),
};
