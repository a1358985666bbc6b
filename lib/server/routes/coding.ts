import { z } from 'zod';
import { BertmcnError } from '../../errors.js';
import { limitError, SERVER_LIMITS } from '../../limits.js';
import { annotateSchema, usesAnnotator } from '../../tasks/annotate/index.js';
import { predictSchema } from '../../tasks/index.js';
import { Model } from '../../tasks/normalize/index.js';
import { route } from '../route.js';
import { mentionSchema, predictionSchema } from '../schemas.js';

/**
 * How many characters cost as much as one phrase, and how many hold about one mention. The annotator encodes each token
 * about once and then each mention, where the search by names encodes every run of words.
 */
const CHARACTERS = { predicted: 64, annotated: 24, searched: 4, mention: 100 };

function textSchema(description: string) {
  const error = 'expected a string, or an array of strings';
  return z.union([z.string(), z.array(z.string())], { error }).describe(description);
}

function measure(text: string | string[]): { texts: string[]; characters: number } {
  const texts = typeof text === 'string' ? [text] : text;
  const max = SERVER_LIMITS.requestPhrases;
  if (texts.length > max)
    throw limitError(`The request has ${texts.length} texts`, max, 'Send them in parts.');
  return { texts, characters: texts.reduce((sum, { length }) => sum + length, 0) };
}

/** The weight of a response's candidates, which take memory and time to serialize. Throws if there are too many. */
function weightOfCandidates(answers: number, topK: number): number {
  const max = SERVER_LIMITS.requestCandidates;
  if (answers * topK <= max) return (answers * topK) / 10;
  const cause = `The answer could have more than ${max} candidates, which is the limit`;
  throw new BertmcnError('LIMIT_EXCEEDED', `${cause}. Lower topK, or send less at once.`);
}

export const codingRoutes = [
  route({
    method: 'POST',
    url: '/predict',
    name: 'predict',
    summary: 'Map a phrase, or each of many, to a concept',
    access: 'queued',
    input: predictSchema.omit({ signal: true }).extend({ text: textSchema('A phrase, or an array of them') }),
    output: z.union([predictionSchema, z.array(predictionSchema)]),
    async handle({ text, ...options }, { model, metrics, signal, reserve }) {
      const { texts, characters } = measure(text);
      const candidates = weightOfCandidates(texts.length, options.topK);
      reserve(Math.max(texts.length, characters / CHARACTERS.predicted, candidates));
      // In Node 20, a property after a leading spread takes a slow path, and so does every later read of the object.
      const predictions = await model().predict(texts, { signal, ...options });
      metrics.countPredictions(predictions);
      return typeof text === 'string' ? predictions[0] : predictions;
    },
  }),
  route({
    method: 'POST',
    url: '/annotate',
    name: 'annotate',
    summary: 'Find and code the findings and drugs in a post or a note, or in each of many',
    access: 'queued',
    input: annotateSchema
      .omit({ signal: true, tagger: true, annotator: true })
      .extend({ text: textSchema('A text, or an array of them') }),
    output: z.union([z.array(mentionSchema), z.array(z.array(mentionSchema))]),
    async handle({ text, ...options }, { model, tagger, annotator: own, metrics, signal, reserve }) {
      const { texts, characters } = measure(text);
      const candidates = weightOfCandidates(characters / CHARACTERS.mention, options.topK);
      const current = model();
      if (!(current instanceof Model))
        throw new BertmcnError('UNSUPPORTED', 'A TorchScript model cannot annotate. Use predict.');
      const annotator = options.minResemblance === undefined && own;
      const settings = { ...options, tagger, annotator, signal };
      const rate = usesAnnotator(current.info.annotator, settings)
        ? CHARACTERS.annotated
        : CHARACTERS.searched;
      reserve(Math.max(texts.length, characters / rate, candidates));
      const mentions = await current.annotate(texts, settings);
      metrics.countPredictions(mentions.flat());
      return typeof text === 'string' ? mentions[0] : mentions;
    },
  }),
];
