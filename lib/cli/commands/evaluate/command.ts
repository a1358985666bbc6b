import { text } from '../../flags/builders.js';
import * as shared from '../../flags/groups.js';
import type { CommandDefinition } from '../definition.js';

export const evaluate: CommandDefinition = {
  description: 'score a model on labelled phrases or annotated posts',
  arguments: { '<model>': shared.ANY_MODEL, '<data>': shared.PHRASES_OR_POSTS },
  flags: [
    text('--json', 'print the scores as fractions, and every error, as JSON'),
    text('--report <file>', 'also write a report with plots: .html, .md or .json'),
    shared.answerFlags(),
    shared.columnFlags({ labelled: true }),
    shared.postFlags(),
    shared.labellerFlags({ labelled: true }),
    shared.torchScriptFlags(),
    shared.loadFlags(),
  ],
  runsModel: true,
  load: () => import('./action.js'),
};
