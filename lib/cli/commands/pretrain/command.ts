import { group, number, text, toggle } from '../../flags/builders.js';
import * as shared from '../../flags/groups.js';
import type { CommandDefinition } from '../definition.js';

export const pretrain: CommandDefinition = {
  description: "train an encoder further on running text, with a terminology's knowledge (UmlsBERT)",
  arguments: { '<corpus>': 'a file or a folder of plain text, tables or XML' },
  flags: [
    text('-o, --output <dir>', 'the folder for the encoder').makeOptionMandatory(),
    group(
      'Model',
      text('--encoder <source>', 'a preset, a hub id or a folder (default: minilm)'),
      shared.casing(),
      text(
        '--token-table <file>',
        "token|CUI|TUI lines, such as UmlsBERT's vocab_updated.txt, instead of --terminology",
      ),
      toggle('--no-semantic-types', 'learn no semantic-type embeddings'),
      toggle('--no-multi-label', "predict only the masked token, not its concept's others"),
    ),
    group(
      'Training',
      number('--steps <n>', '(default: one pass over the corpus)'),
      number('--batch-size <n>', 'sequences in a step (default: 32)'),
      number('--max-tokens <n>', 'tokens in a sequence (default: 128)'),
      number('--mask-share <fraction>', 'the share of tokens to predict (default: 0.15)'),
      number('--learning-rate <rate>', 'the peak rate (default: 5e-5)'),
      number(
        '--head-learning-rate <rate>',
        "the masked-LM head's (default: the same, or 1e-3 for a new one)",
      ),
      number('--warmup <fraction>', 'the share of steps over which the rates rise (default: 0)'),
      number('--weight-decay <rate>', "on the linear layers' weights"),
      number('--max-gradient-norm <norm>', 'clip gradients to this'),
      number('--seed <n>', 'the same seed, CPU and threads give the same encoder'),
      toggle('--no-dropout', 'switch dropout off'),
      toggle('--no-mixed-precision', 'train in fp32 on CUDA, not bf16'),
    ),
    shared.resumeFlags(),
    shared.terminologyFlags('gives the tokens their concepts and types'),
    shared.columnFlags({ labelled: false }),
  ],
  runsModel: true,
  load: () => import('./action.js'),
};
