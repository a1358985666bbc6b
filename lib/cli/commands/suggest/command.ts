import { number, repeatable, text } from '../../flags/builders.js';
import * as shared from '../../flags/groups.js';
import type { CommandDefinition } from '../definition.js';

export const suggest: CommandDefinition = {
  description: 'pick the phrases that are worth labelling, and a sample to test on',
  arguments: { '<model>': shared.MODEL, '<phrases>': 'a table or a list of phrases, with their repeats' },
  flags: [
    text('-o, --output <file>', 'write a .csv, .tsv, .jsonl or .xlsx file (default: CSV to standard output)'),
    number('--budget <n>', 'how many phrases to label and learn (default: 200)'),
    number('--test-size <n>', 'how many more to label and test on (default: half of the budget)'),
    repeatable('--exclude <file>', "leave out this table's phrases, such as an earlier round's"),
    number('--seed <n>', 'the same seed gives the same test sample'),
    shared.columnFlags({ labelled: false }),
    shared.loadFlags(),
  ],
  runsModel: true,
  load: () => import('./action.js'),
};
