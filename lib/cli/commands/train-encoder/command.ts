import { group, number, text, toggle } from '../../flags/builders.js';
import * as shared from '../../flags/groups.js';
import type { CommandDefinition } from '../definition.js';

export const trainEncoder: CommandDefinition = {
  description:
    "train an encoder on a terminology's synonyms, phrases and near misses, as the medical one was",
  arguments: { '[data]': shared.LABELLED_DATA },
  flags: [
    text('-o, --output <dir>', 'the folder for the encoder').makeOptionMandatory(),
    group(
      'Data',
      text('--definitions <file>', 'a table of definitions, with their concepts'),
      text(
        '--near-misses <file>',
        'a table of texts, each with a concept that it resembles and does not mean',
      ),
    ),
    group(
      'Training',
      text('--encoder <source>', 'a preset, a hub id or a folder to start from (default: minilm)'),
      shared.casing(),
      number('--steps <n>', '(default: 2400)'),
      number('--batch-size <n>', 'texts in a step (default: 128)'),
      number('--max-tokens <n>', 'cut longer texts (default: 48)'),
      number('--mined-negatives <n>', 'similar concepts that join each one in its batch (default: 3)'),
      number('--example-share <fraction>', 'the share of a batch for concepts with phrases (default: 0.7)'),
      number('--freeze <n>', 'freeze the embeddings and n layers (default: train all)'),
      number('--learning-rate <rate>', 'the peak rate (default: 3e-4)'),
      number('--warmup <fraction>', 'the share of steps over which the rate rises (default: 0.06)'),
      number('--weight-decay <rate>', "on the linear layers' weights"),
      number('--max-gradient-norm <norm>', 'clip gradients to this'),
      number('--noise <fraction>', 'the share of phrases that get a typing slip, and that lose a word'),
      number('--seed <n>', 'the same seed, CPU and threads give the same encoder'),
      toggle('--dropout', 'switch dropout on'),
      toggle('--no-mixed-precision', 'train in fp32 on CUDA, not bf16'),
    ),
    shared.resumeFlags(),
    shared.terminologyFlags('the concepts to learn'),
    shared.columnFlags({ labelled: true }),
  ],
  runsModel: true,
  load: () => import('./action.js'),
};
