import { group, number, text } from '../../flags/builders.js';
import * as shared from '../../flags/groups.js';
import type { CommandDefinition } from '../definition.js';
import { ANNOTATE_FORMATS } from './formats.js';

export const annotate: CommandDefinition = {
  description: 'find and code the concepts in whole posts and notes',
  arguments: {
    '<model>': shared.MODEL + shared.OR_MODEL_ID,
    '[text...]': 'each in quotes; with none, --input or standard input is read',
  },
  flags: [
    text(
      '-i, --input <path>',
      'a table with a post in each row, a .txt file or a folder of them; - is standard input',
    ),
    text('-o, --output <file>', 'write a .csv, .tsv, .xlsx, .jsonl or .html file'),
    text('--format <format>', 'write in this format').choices(ANNOTATE_FORMATS),
    text('--json', 'write each text with its mentions as a line of JSON').conflicts(['format', 'fhir']),
    text('--fhir', 'write a FHIR R4 bundle for each text, one a line').conflicts('format'),
    text('--patient <reference>', 'whom a bundle is about, as in Patient/123'),
    text('--lines', 'take each line of plain text as a post of its own'),
    group(
      'Mentions',
      text(
        '--tagger <dir>',
        "a saved tagger, to find them with (default: the model's own names and examples)",
      ),
      number(
        '--min-resemblance <cosine>',
        'without one: how like a name or example they must be (default: 0.8)',
      ),
      text('--abbreviations <file>', 'a table of abbreviations and their long forms'),
      text('--cues <file>', 'JSON with more cues, as in {"negated": ["nae"]}'),
    ),
    shared.answerFlags(),
    shared.columnFlags({ labelled: false }),
    shared.precision(),
    shared.queueFlags(),
  ],
  runsModel: true,
  load: () => import('./action.js'),
};
