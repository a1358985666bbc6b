import { text } from '../../flags/builders.js';
import * as shared from '../../flags/groups.js';
import type { CommandDefinition } from '../definition.js';

export const matches: CommandDefinition = {
  description: 'list the concepts of a terminology to which train lends synonyms and lay phrases',
  flags: [
    text('--json', 'print JSON Lines, with all that is lent'),
    shared.terminologyFlags('the concepts to match'),
  ],
  load: () => import('./action.js'),
};
