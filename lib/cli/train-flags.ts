import type { Option } from 'commander';
import { casing, group, maxErrorRate, number, text, toggle, toNumber } from './flags.js';

/** A flag whose option is a value or `false`. */
function orOff(flag: string, help: string, parse: (value: string) => unknown): Option {
  return text(flag, help).argParser((value) => !/^(off|false|none)$/i.test(value) && parse(value));
}

/** For every command that trains. */
export function resumeFlags(): Option[] {
  return group(
    'Checkpoints (in OUTPUT.checkpoint; the same command carries on)',
    number('--save-every <n>', 'steps between two checkpoints (default: every two minutes or so)'),
    toggle('--no-resume', 'delete an unfinished run, and start afresh'),
  );
}

export function trainFlags(): Option[] {
  return [
    ...group(
      'Data',
      text('--data <file>', 'the same as the argument'),
      text('--validation <file>', 'labelled phrases for early stopping and calibration'),
      text('--overrides <file>', 'phrases whose concept is fixed'),
      toggle('--keep-examples', "save the examples' text in the model"),
    ),
    ...group(
      'Model',
      text('--task <task>', 'normalize, tag (find entities) or pairs (default: normalize)'),
      text('--recipe <name>', "bertmcn (the paper's) or accurate; other flags win over it"),
      text('--encoder <source>', 'a preset, a hub id or a folder (default: minilm)'),
      text('--head <head>', 'concept or classifier (default: concept)'),
      text('--pooling <pooling>', 'cls or mean (default: as the encoder says)'),
      orOff('--highway <gate>', 'softmax, sigmoid or off (default: softmax for a classifier)', String),
      toggle(
        '--semantic-types',
        "require UmlsBERT's type embeddings (default: used if the encoder has them)",
        'drop them',
      ),
      text('--token-table <file>', "their token|CUI|TUI table, if it is not in the encoder's folder"),
      casing(),
      number('--max-tokens <n>', 'cut longer phrases (default: 64; 128 for a window or a pair)'),
    ),
    ...group(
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
    ...resumeFlags(),
    ...group(
      'Answers',
      maxErrorRate(),
      number('--fold-count <n>', 'extra models that measure it, with no --validation'),
      number('--min-confidence <fraction>', 'a threshold with no guarantee, instead'),
      toggle('--no-exact-match', "let the model score even a concept's own name"),
    ),
  ];
}
