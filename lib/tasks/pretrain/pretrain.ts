import { readCorpus } from '../../data/corpus.js';
import { BertmcnError, dataError, msg, option } from '../../errors.js';
import { recoverFolder } from '../../io/folder.js';
import { inform } from '../../io/notices.js';
import { Encoder, longestInput } from '../../model/encoder.js';
import { MaskedLmHead } from '../../model/heads.js';
import { parseOptions } from '../../options.js';
import { openPretrainedWithoutTypes } from '../../pretrained/index.js';
import { Vocabulary } from '../../tokenizer/vocabulary.js';
import { resolveStepOptions } from '../../training/options.js';
import { TrainingRun } from '../../training/run.js';
import { withEncoder } from '../../training/run-identity.js';
import { ENCODER_FOLDER, readRecord, saveEncoder } from '../shared/encoder-store.js';
import { checkEncoderLimits, DEFAULT_ENCODER } from '../shared/options.js';
import { type PretrainSettings, trainMaskedLm } from './masked-lm.js';
import { type PretrainOptions, pretrainSchema } from './options.js';
import { Spool } from './spool.js';
import { applyTokenTable, givenTokenTable, ownTokenTable } from './token-tables.js';

export interface Pretrained {
  /** The folder, to give as `encoder`. */
  encoder: string;
  steps: number;
  /** The training time, summed over all the processes that took part. */
  seconds: number;
  /** The corpus's size. */
  tokens: number;
  /** The rows of its semantic-type embeddings, or 0. */
  semanticTypes: number;
  multiLabel: boolean;
  /** The mean loss of the steps up to each of some fifty. The multi-label loss is a mean over the vocabulary, and so tiny. */
  history: { step: number; loss: number }[];
}

/** Opens the encoder to start from, with the token table and the semantic-type embeddings that the options call for. */
async function openStart(options: PretrainOptions) {
  const { pretrained: bare, source } = await openPretrainedWithoutTypes(
    options.encoder ?? DEFAULT_ENCODER,
    options,
  );
  checkEncoderLimits('pretrain', bare, options);
  const given = await givenTokenTable(bare, options);
  const hasTypes = bare.config.semanticTypes > 0;
  const found = given && !hasTypes ? undefined : await ownTokenTable(source, bare, options.signal);
  const own = hasTypes ? found : undefined;
  // Types made from a terminology are numbered afresh, so stored rows of unknown types cannot serve them.
  const start =
    options.terminology && !own ? { ...bare, config: { ...bare.config, semanticTypes: 0 } } : bare;
  return applyTokenTable(start, { own, next: given ?? found }, options);
}

export async function pretrain(given: PretrainOptions): Promise<Pretrained> {
  const run = await TrainingRun.open(parseOptions('pretrain', pretrainSchema, given), ENCODER_FOLDER);
  const { options, placement } = run;
  const { corpus, output, learningRate = 5e-5, signal } = options;
  const { batchSize } = resolveStepOptions(options);
  const { pretrained, multiLabel } = await openStart(options);
  const { config, tokenizer } = pretrained;
  const vocabulary = await Vocabulary.of(pretrained);
  const { maskId } = vocabulary;
  if (maskId === undefined) {
    throw new BertmcnError(
      'UNSUPPORTED',
      `${pretrained.name} has no mask token, which masked LM needs. Choose another encoder.`,
    );
  }
  const maxTokens = options.maxTokens ?? Math.min(128, longestInput(config));
  const layout = { beside: output, tokenizer, room: maxTokens - 2, vocabSize: config.vocabSize };
  await using spool = await Spool.fill(readCorpus(corpus, options), layout, options);
  if (spool.sequences === 0) {
    const advice = msg`Give .txt files, tables or XML. For XML, name the texts' element with ${option('textColumn')}.`;
    throw dataError(
      typeof corpus === 'string' ? corpus : 'the corpus',
      undefined,
      msg`found no text. ${advice}`,
    );
  }

  const settings: PretrainSettings = {
    steps: options.steps ?? Math.ceil(spool.sequences / batchSize),
    maxTokens,
    maskShare: options.maskShare ?? 0.15,
    multiLabel,
    learningRate,
    headLearningRate: options.headLearningRate ?? (pretrained.maskedLm ? learningRate : 1e-3),
    ...resolveStepOptions(options),
    warmup: options.warmup ?? 0,
    mixedPrecision: options.mixedPrecision ?? true,
    seed: options.seed ?? 1,
  };
  const inputs = { corpus: spool.hash };
  const identity = await withEncoder(
    { task: 'pretrain', inputs, options: { ...settings } },
    pretrained,
    options,
  );
  const plan = {
    config,
    scope: { freeze: false, tiedEmbeddings: true },
    identity: async () => identity,
  } as const;
  const { seconds, history } = await run.execute(plan, async (context) => {
    const finished = options.resume !== false && (await readRecord(output, identity));
    if (finished) {
      inform(options, `${output} holds this run already, and it is finished.`);
      return finished;
    }
    if (!context.checkpointer?.reached && !pretrained.maskedLm)
      inform(options, `${pretrained.name} has no masked-LM head, so one starts afresh.`);
    const pooling = pretrained.pooling ?? 'cls';
    await using encoder = await Encoder.open(
      pretrained,
      { pooling, highway: false, maxTokens, placement },
      { seed: settings.seed, signal },
    );
    await using head = await MaskedLmHead.create(encoder, { tokenCounts: spool.counts, multiLabel });
    const curve = await trainMaskedLm(
      encoder,
      head,
      { spool, vocabulary, maskId },
      { ...settings, ...context },
    );
    const record = { run: identity, seconds: context.checkpointer?.seconds ?? 0, history: curve };
    await saveEncoder(output, record, encoder, head);
    return record;
  });
  return {
    encoder: await recoverFolder(output),
    steps: settings.steps,
    seconds,
    tokens: spool.tokens,
    semanticTypes: config.semanticTypes,
    multiLabel,
    history,
  };
}
