import { list, number, text } from '../../flags/builders.js';
import * as shared from '../../flags/groups.js';
import type { CommandDefinition } from '../definition.js';

export const embeddings: CommandDefinition = {
  description: "compare encoders' word embeddings: neighbours, and a plot by semantic group",
  arguments: { '<encoder...>': 'presets, hub ids or folders, such as one before and after pretrain' },
  flags: [
    list('--words <words>', "list these words' neighbours (default: the UmlsBERT paper's six)"),
    number('-k, --top-k <n>', 'neighbours for each (default: 5)'),
    text('--token-table <file>', "token|CUI|TUI lines, instead of --terminology (default: an encoder's own)"),
    text('--semantic-groups <file>', "NLM's SemGroups.txt, to colour by group and not by type"),
    text('-o, --output <file>', 'write a report with the plots: .html, .md or .json'),
    text('--json', 'print the report as JSON'),
    number('--threads <n>', 'CPU threads'),
    shared.terminologyFlags('gives the tokens their concepts and types'),
  ],
  load: () => import('./action.js'),
};
