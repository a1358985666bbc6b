import { InvalidArgumentError, type Option } from 'commander';
import { group, list, number, splitList, text, toNumber } from '../../flags/builders.js';
import * as shared from '../../flags/groups.js';
import type { CommandDefinition } from '../definition.js';

type Value = string | number | boolean;

function numbers(flag: string, help: string): Option {
  return text(flag, help).argParser((value, earlier: number[] = []) => [
    ...earlier,
    ...value.split(',').map((item) => toNumber(item.trim())),
  ]);
}

function toValue(word: string): Value {
  if (/^(off|false|none)$/i.test(word)) return false;
  if (/^(on|true)$/i.test(word)) return true;
  return word !== '' && Number.isFinite(Number(word)) ? Number(word) : word;
}

/** Adds an axis such as `learning-rate=1e-4,2e-4` to the grid. The option may be spelt as a flag or as in code. */
function addAxis(axis: string, earlier: Record<string, Value[]> = {}): Record<string, Value[]> {
  const [, name, values] = /^(?:--)?([\w-]+)=(.+)$/s.exec(axis) ?? [];
  if (!name) throw new InvalidArgumentError('Expected OPTION=VALUE,VALUE, as in epochs=3,6.');
  const option = name.replace(/-([a-z])/g, (_, letter: string) => letter.toUpperCase());
  const added = splitList(values).map(toValue);
  return { ...earlier, [option]: [...(Object.hasOwn(earlier, option) ? earlier[option] : []), ...added] };
}

export const experiment: CommandDefinition = {
  description: "compare options over folds and seeds, or reproduce a paper's tables",
  arguments: {
    '[study...]':
      "JSON files, or table-2, table-3, figure-3, table-4, learning-rates, gates, umlsbert (default: the BertMCN paper's, or with --data the default recipe)",
  },
  flags: [
    text(
      '-o, --output <dir>',
      'the folder for the runs and the report; a rerun carries on',
    ).makeOptionMandatory(),
    text('--report-only', 'train nothing, and report the runs that are done'),
    text('--json', 'print the report as JSON'),
    group(
      'Study',
      text(
        '--grid <option=values>',
        'try these, as in epochs=3,6; one value sets the option; may be repeated',
      ).argParser(addAxis),
      list('--variants <names>', "only these of the study's variants"),
      numbers('--folds <numbers>', 'only these folds, as in 0,1'),
      numbers('--seeds <numbers>', 'run each fold with each, as in 1,2,3'),
    ),
    group(
      'Data',
      text('--data-folder <dir>', "the folder that holds the data sets' files (default: this one)"),
      list('--data-sets <names>', 'built-in ones, such as cadec-custom, askapatient, twadr-l'),
      text('--data <file>', 'your own labelled phrases, to split into folds or with --test to train on'),
      text('--test <file>', "a given fold's test rows; {fold} in the paths stands for each fold's number"),
      text('--validation <file>', 'labelled phrases for early stopping'),
      text('--terminology <source>', 'the concepts to answer with: a file, a folder, hpo or mondo'),
      text('--task <task>', 'what the data is for: normalize, tag or pairs (default: normalize)'),
      number('--fold-count <n>', 'folds to make (default: 5)'),
      text('--split <kind>', 'disjoint keeps each phrase in one fold, random does not (default: disjoint)'),
    ),
    shared.columnFlags({ labelled: true }),
    shared.queueFlags(),
  ],
  runsModel: true,
  load: () => import('./action.js'),
};
