import { text } from '../../flags/builders.js';
import type { CommandDefinition } from '../definition.js';

export const doctor: CommandDefinition = {
  description: 'check the installation, and say how to repair it',
  flags: [text('--json', 'print JSON')],
  load: () => import('./action.js'),
};
