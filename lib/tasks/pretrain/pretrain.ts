import { readCorpus } from '../../data/corpus.js';
import { BertmcnError, dataError } from '../../errors.js';
import { recoverFolder } from '../../io/folder.js';
import { choosePlacement } from '../../model/device.js';
import { longestInput, requireRoom } from '../../model/encoder.js';
import { parseOptions } from '../../options.js';
import { openPretrainedWithoutTypes } from '../../pretrained/index.js';
import { Vocabulary } from '../../tokenizer/vocabulary.js';
import { settleSteps } from '../../training/defaults.js';
import { weightBytes } from '../../training/footprint.js';
import { checkRunOutput, resumably } from '../../training/resume.js';
import { withEncoder } from '../../training/run-identity.js';
import { watchIterables } from '../iterables.js';
import { givenTokenTable, ownTokenTable, withKnowledge } from './knowledge.js';
import { learn, type PretrainSettings } from './learn.js';
import { type PretrainOptions, pretrainSchema } from './options.js';
import { Spool } from './spool.js';
import { ENCODER_FOLDER, readRecord } from './store.js';

export interface Pretrained {
  /** The folder, to give as `encoder`. */
  encoder: string;
  steps: number;
  /** Of training, over all the processes that took part. */
  seconds: number;
  /** The corpus's size. */
  tokens: number;
  /** The rows of its semantic-type embeddings, or 0. */
  semanticTypes: number;
  multiLabel: boolean;
  /** The mean loss of the steps up to each of some fifty. The multi-label loss is a mean over the vocabulary, and so tiny. */
  history: { step: number; loss: number }[];
}

async function openStart(options: PretrainOptions) {
  const { pretrained: bare, source } = await openPretrainedWithoutTypes(options.encoder ?? 'minilm', options);
  requireRoom('pretrain', bare, options);
  const given = await givenTokenTable(bare, options);
  const hasTypes = bare.config.semanticTypes > 0;
  const found = given && !hasTypes ? undefined : await ownTokenTable(source, bare, options.signal);
  const own = hasTypes ? found : undefined;
  // Types made from a terminology are numbered afresh, so stored rows of unknown types cannot serve them.
  const start =
    options.terminology && !own ? { ...bare, config: { ...bare.config, semanticTypes: 0 } } : bare;
  return withKnowledge(start, { own, next: given ?? found }, options);
}

/**
 * Trains an encoder further on running text by masked LM. With a terminology or a token table it is UmlsBERT's:
 * semantic-type embeddings, and a loss for which every token of a masked token's concept is right.
 * It saves as it goes and when aborted, and the same call carries on from there.
 *
 * @example
 * const { encoder } = await pretrain({ corpus: 'notes/', terminology: '2024AA/META', output: 'my-encoder' });
 * await using tagger = await train({ task: 'tag', data: 'train.conll', encoder });
 */
export async function pretrain(given: PretrainOptions): Promise<Pretrained> {
  const parsed = parseOptions('pretrain', pretrainSchema, given);
  await checkRunOutput(parsed, ENCODER_FOLDER);
  const options = watchIterables(parsed);
  const { corpus, output, learningRate = 5e-5, signal, onProgress } = options;
  const { batchSize } = settleSteps(options);
  const tell = (message: string) => onProgress?.({ type: 'notice', level: 'info', message });
  const placement = await choosePlacement(options);
  const { checkpoint, multiLabel } = await openStart(options);
  const { config, tokenizer } = checkpoint;
  const vocabulary = await Vocabulary.of(checkpoint);
  const { maskId } = vocabulary;
  if (maskId === undefined) {
    throw new BertmcnError(
      'UNSUPPORTED',
      `${checkpoint.name} has no mask token, which masked LM needs. Choose another encoder.`,
    );
  }
  const maxTokens = options.maxTokens ?? Math.min(128, longestInput(config));
  const layout = { beside: output, tokenizer, room: maxTokens - 2, vocabSize: config.vocabSize };
  await using spool = await Spool.fill(readCorpus(corpus, options), layout, options);
  if (spool.sequences === 0) {
    const advice =
      "Give .txt files, tables or XML. For XML, name the texts' element with textColumn (--text-column).";
    throw dataError(
      typeof corpus === 'string' ? corpus : 'the corpus',
      undefined,
      `found no text. ${advice}`,
    );
  }

  const settings: PretrainSettings = {
    steps: options.steps ?? Math.ceil(spool.sequences / batchSize),
    maxTokens,
    maskShare: options.maskShare ?? 0.15,
    multiLabel,
    learningRate,
    headLearningRate: options.headLearningRate ?? (checkpoint.maskedLm ? learningRate : 1e-3),
    ...settleSteps(options),
    warmup: options.warmup ?? 0,
    mixedPrecision: options.mixedPrecision ?? true,
    seed: options.seed ?? 1,
  };
  const identity = { task: 'pretrain', inputs: { corpus: spool.hash }, options: { ...settings } };
  const run = await withEncoder(identity, checkpoint, options);
  const plan = { placement, outputBytes: weightBytes(config), identify: async () => run };
  const { seconds, history } = await resumably(options, plan, async (journal) => {
    const finished = options.resume !== false && (await readRecord(output, run));
    if (finished) {
      tell(`${output} holds this run already, and it is finished.`);
      return finished;
    }
    if (!journal?.reached && !checkpoint.maskedLm)
      tell(`${checkpoint.name} has no masked-LM head, so one starts afresh.`);
    const session = { settings, checkpoint, vocabulary, maskId, spool, placement, output, run, journal };
    return learn({ ...session, signal, onProgress });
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
