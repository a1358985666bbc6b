import type { Option } from 'commander';
import { group, list, number, text, toggle, toNumber } from '../../flags/builders.js';
import * as shared from '../../flags/groups.js';
import type { CommandDefinition } from '../definition.js';

/** A flag that takes a value, or `off` for `false`. */
function orOff(flag: string, help: string, parse: (value: string) => unknown): Option {
  return text(flag, help).argParser((value) => !/^(off|false|none)$/i.test(value) && parse(value));
}

export const train: CommandDefinition = {
  description: 'train a model on labelled phrases, a terminology, or both',
  arguments: { '[data]': `${shared.LABELLED_DATA}; or annotated text or posts, or pairs` },
  flags: [
    shared.outputFolder(),
    group(
      'Data',
      text('--data <file>', 'the same as the argument'),
      text('--validation <file>', 'labelled phrases for early stopping and calibration'),
      text('--overrides <file>', 'phrases whose concept is fixed'),
      shared.mentionTypes(),
      toggle('--keep-examples', "save the examples' text in the model"),
      toggle(
        '--no-lend',
        'give no concept our synonyms and lay phrases; "bertmcn matches" lists those that would',
      ),
      list('--lend-except <ids>', 'give these concepts none'),
      toggle('--no-balance', 'let concepts with examples outrank those without'),
    ),
    group(
      'Model',
      text(
        '--task <task>',
        'normalize, annotate (adapt the annotator to posts), tag (find entities) or pairs (default: normalize)',
      ),
      text('--recipe <name>', "bertmcn (the paper's) or accurate; other flags win over it"),
      text(
        '--encoder <source>',
        'a preset, a hub id or a folder (default: medical; minilm for tag and pairs)',
      ),
      shared.annotator(
        "make the shipped annotator the model's default; with --task annotate, a saved one to go on from",
        "make the search by names the model's default (default: the annotator, for health concepts in English)",
      ),
      text('--head <head>', 'concept or classifier (default: concept)'),
      text('--pooling <pooling>', 'cls or mean (default: as the encoder says)'),
      orOff('--highway <gate>', 'softmax, sigmoid or off (default: softmax for a classifier)', String),
      toggle(
        '--semantic-types',
        "require UmlsBERT's type embeddings (default: used if the encoder has them)",
        'drop them',
      ),
      text('--token-table <file>', "their token|CUI|TUI table, if it is not in the encoder's folder"),
      shared.casing(),
      number(
        '--max-tokens <n>',
        'cut longer phrases (default: 64; 128 for a tagger or a pair, 192 for the annotator)',
      ),
    ),
    group(
      'Training',
      orOff('--freeze <n>', 'freeze the embeddings and n layers; none trains all', toNumber),
      number('--epochs <n>', '0 only indexes the names and examples'),
      number('--batch-size <n>', 'phrases in a step'),
      number('--learning-rate <rate>', "the encoder's peak rate"),
      number('--head-learning-rate <rate>', 'the peak rate of the head and the highway layer'),
      number('--warmup <fraction>', 'the share of steps over which the rates rise'),
      number('--weight-decay <rate>', "on the linear layers' weights"),
      number('--max-gradient-norm <norm>', 'clip gradients to this'),
      number('--holdout <fraction>', 'the share of the data that stands in for --validation'),
      number('--patience <n>', 'stop after this many epochs without progress'),
      number('--synonyms-per-epoch <n>', "how many of the terminology's names an epoch learns"),
      number('--seed <n>', 'the same seed, CPU and threads give the same model'),
      toggle('--no-dropout', 'switch dropout off'),
      number('--noise <fraction>', 'the share of examples that get a typing slip, and that lose a word'),
      toggle('--no-merge-repeats', 'train on every repeat of a phrase'),
      toggle('--no-mixed-precision', 'train in fp32 on CUDA, not bf16'),
    ),
    shared.resumeFlags(),
    group(
      'Answers',
      shared.maxErrorRate(),
      number('--fold-count <n>', 'extra models that measure it, with no --validation'),
      number('--min-confidence <fraction>', 'a threshold with no guarantee, instead'),
      toggle('--no-exact-match', "let the model score even a concept's own name"),
    ),
    shared.terminologyFlags('the concepts to answer with'),
    shared.columnFlags({ labelled: true }),
    shared.labellerFlags({ labelled: true }),
  ],
  runsModel: true,
  load: () => import('./action.js'),
};
