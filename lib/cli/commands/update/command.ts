import { group, list, repeatable, text, toggle } from '../../flags/builders.js';
import * as shared from '../../flags/groups.js';
import type { CommandDefinition } from '../definition.js';

export const update: CommandDefinition = {
  description: "change a model's concepts, names or examples, without training",
  arguments: { '<model>': shared.MODEL },
  flags: [
    shared.outputFolder(),
    text('--json', 'print the whole report as JSON'),
    group(
      'Changes',
      text('--add <file>', 'concepts of your own, as a terminology'),
      list('--retire <ids>', 'concepts that are no longer to be answered'),
      text('--synonyms <file>', 'more names: a table of text and concept'),
      repeatable('--examples <file>', 'new or corrected labelled phrases'),
      text('--overrides <file>', 'more phrases whose concept is fixed'),
      repeatable('--remove-overrides <phrase>', "end this phrase's override"),
      text('--codings <file>', "earlier codings, such as predict's output, for the report to check"),
      toggle(
        '--follow-replacements',
        "move a retired concept's examples, synonyms and overrides to its replacement",
      ),
    ),
    shared.terminologyFlags('its next release'),
    shared.columnFlags({ labelled: true }),
  ],
  runsModel: true,
  load: () => import('./action.js'),
};
