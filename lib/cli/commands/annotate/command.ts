import { group, list, number, text } from '../../flags/builders.js';
import * as shared from '../../flags/groups.js';
import type { CommandDefinition } from '../definition.js';
import { ANNOTATE_FORMATS } from './formats.js';

export const annotate: CommandDefinition = {
  description: 'find and code the findings and drugs in whole posts and notes',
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
    text('--details', "give a table every post and the annotator's columns, even without the annotator"),
    group(
      'Mentions',
      list('--kinds <kinds>', 'finding, drug or both (default: findings, and drugs if the model has any)'),
      list(
        '--watch <ids>',
        'concepts to flag, with their descendants, or a file of them (default: serious events)',
      ),
      shared.annotator(
        'find them with a saved annotator, or alone with the shipped one (default: as the model says)',
        "search for the model's names instead",
      ),
      text('--tagger <dir>', 'a saved tagger, to give their spans and types'),
      list('--entity-types <types>', "only the tagger's entities of these types"),
      number(
        '--min-resemblance <cosine>',
        "search for the model's names: how like one a mention must be (the search's default: 0.8)",
      ),
      text('--abbreviations <file>', 'a table of abbreviations and their long forms'),
      text('--cues <file>', 'JSON with more cues, as in {"negated": ["nae"]}'),
    ),
    shared.answerFlags(),
    shared.crosswalkFlags("take them from this, and not from the model's own"),
    shared.columnFlags({ labelled: false }),
    shared.loadFlags(),
    shared.queueFlags(),
  ],
  runsModel: true,
  load: () => import('./action.js'),
};
