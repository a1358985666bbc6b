import { text } from '../../flags/builders.js';
import * as shared from '../../flags/groups.js';
import type { CommandDefinition } from '../definition.js';

export const predict: CommandDefinition = {
  description: 'map phrases to concepts, tag texts or label pairs',
  arguments: {
    '<model>': shared.ANY_MODEL + shared.OR_MODEL_ID,
    '[phrase...]': 'each in quotes; with none, --input or standard input is read',
  },
  flags: [
    text('-i, --input <file>', 'a table or a list of phrases; - is standard input'),
    text('-o, --output <file>', 'write a .csv, .tsv, .jsonl or .xlsx file'),
    text('--format <format>', 'write a table in this format').choices(['csv', 'tsv', 'jsonl', 'xlsx']),
    text('--json', 'write a whole prediction a line, as JSON').conflicts(['format', 'fhir']),
    text('--fhir', 'write a FHIR CodeableConcept a line').conflicts('format'),
    shared.answerFlags(),
    shared.crosswalkFlags("take them from this; it also names a TorchScript file's labels"),
    shared.columnFlags({ labelled: false }),
    shared.labellerFlags({ labelled: false }),
    shared.torchScriptFlags().filter((flag) => flag.name() !== 'terminology'),
    shared.loadFlags(),
    shared.queueFlags(),
  ],
  runsModel: true,
  load: () => import('./action.js'),
};
