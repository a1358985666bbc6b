import test from 'ava';
import { createProgram } from '../../lib/cli/program.js';
import { embeddingsSchema } from '../../lib/experiments/embeddings/compare.js';
import { experimentSchema } from '../../lib/experiments/experiment.js';
import { summarizeSchema } from '../../lib/experiments/summary/summarize.js';
import { serveSchema } from '../../lib/server/serve.js';
import { annotatorSchema } from '../../lib/tasks/annotate/annotator/train.js';
import { annotateSchema } from '../../lib/tasks/annotate/index.js';
import { distillSchema } from '../../lib/tasks/distill/distill.js';
import { auditSchema } from '../../lib/tasks/normalize/labels/audit.js';
import { compareSchema } from '../../lib/tasks/normalize/labels/compare.js';
import { suggestSchema } from '../../lib/tasks/normalize/labels/suggest.js';
import { calibrateSchema } from '../../lib/tasks/normalize/model.js';
import { resumableSchema } from '../../lib/tasks/normalize/train/options.js';
import { updateSchema } from '../../lib/tasks/normalize/update/options.js';
import { pairsSchema } from '../../lib/tasks/pairs/train.js';
import { pretrainSchema } from '../../lib/tasks/pretrain/options.js';
import { predictSchema } from '../../lib/tasks/shared/prediction.js';
import { tagSchema } from '../../lib/tasks/tag/train.js';
import { trainEncoderSchema } from '../../lib/tasks/train-encoder/index.js';

const COMMANDS = {
  train: [resumableSchema, tagSchema, pairsSchema, annotatorSchema],
  predict: [predictSchema],
  evaluate: [predictSchema],
  annotate: [annotateSchema],
  summarize: [summarizeSchema],
  calibrate: [calibrateSchema],
  update: [updateSchema],
  suggest: [suggestSchema],
  audit: [auditSchema],
  compare: [compareSchema],
  distill: [distillSchema],
  'train-encoder': [trainEncoderSchema],
  pretrain: [pretrainSchema],
  experiment: [experimentSchema],
  embeddings: [embeddingsSchema],
  serve: [serveSchema],
};
const ONLY_IN_CODE = ['signal', 'onProgress'];
const ARGUMENTS = { teacher: 'model', encoders: 'encoder' };

test("each of the library's options is a flag or an argument of its command, by the same name", (t) => {
  const { commands } = createProgram({ streams: {} });
  const missing = Object.entries(COMMANDS).flatMap(([name, schemas]) => {
    const { options, registeredArguments } = commands.find((command) => command.name() === name);
    const known = [
      ...ONLY_IN_CODE,
      ...options.map((option) => option.attributeName()),
      ...registeredArguments.map((argument) => argument.name()),
    ];
    const keys = schemas.flatMap(({ shape }) => Object.keys(shape));
    return keys.filter((key) => !known.includes(ARGUMENTS[key] ?? key)).map((key) => `${name}: ${key}`);
  });
  t.deepEqual(missing, []);
});
