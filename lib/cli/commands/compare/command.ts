import { text } from '../../flags/builders.js';
import * as shared from '../../flags/groups.js';
import type { CommandDefinition } from '../definition.js';

export const compare: CommandDefinition = {
  description: 'list what one model fixes, breaks and changes of the answers of another',
  arguments: {
    '<before>': shared.MODEL,
    '<after>': 'the model to compare with it',
    '<data>': 'a table of phrases, with or without labels',
  },
  flags: [
    text('-o, --output <file>', 'also write every difference to a .csv, .tsv, .jsonl or .xlsx file'),
    text('--json', 'print the whole comparison as JSON'),
    shared.answerFlags(1),
    shared.columnFlags({ labelled: true }),
    shared.loadFlags(),
  ],
  runsModel: true,
  load: () => import('./action.js'),
};
