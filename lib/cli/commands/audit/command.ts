import { text } from '../../flags/builders.js';
import * as shared from '../../flags/groups.js';
import type { CommandDefinition } from '../definition.js';

export const audit: CommandDefinition = {
  description: 'rank the labels that are likely wrong',
  arguments: { '<model>': shared.MODEL, '<data>': shared.LABELLED_DATA },
  flags: [
    text('-o, --output <file>', 'also write them all to a .csv, .tsv, .jsonl or .xlsx file'),
    text('--json', 'print them all as JSON'),
    shared.columnFlags({ labelled: true }),
    shared.loadFlags(),
  ],
  runsModel: true,
  load: () => import('./action.js'),
};
