import type { Attributes, Span } from '../../data/annotated/types.js';
import { pacer } from '../../io/pace.js';
import { mapAhead } from '../../serving/map-ahead.js';
import { Abbreviations } from './abbreviations.js';
import type { AnnotateOptions } from './options.js';
import { AttributeClassifier } from './rules/attributes.js';
import { CueTable } from './rules/cues.js';
import { splitCoordinated } from './search/coordination.js';
import { findMentions, lookUpEach, type Match, phraseOf, type SentenceContext } from './search/find.js';
import { type Sentence, sentencesOf, type Token, wordOf } from './sentences.js';
import type { FoundMention, Linker } from './types.js';

/** This many sentences are searched at once, so that their phrases fill the model's batches. */
const SENTENCES_AHEAD = 32;

/** A sentence, with the tagger's entities that start in it. */
interface TaggedSentence {
  sentence: Sentence;
  spans: Span[];
}

type Settings = Pick<AnnotateOptions, 'tagger' | 'abbreviations' | 'cues' | 'signal'> & {
  minResemblance: number;
};

/** Cuts tokens where a tagger's entity starts or ends inside one, as in "non-diabetic". */
function cutTokens(text: string, tokens: Token[], cuts: Set<number>): Token[] {
  return tokens.flatMap((token) => {
    const edges = [token.start];
    for (let at = token.start + 1; at <= token.end; at++)
      if (cuts.has(at) || at === token.end) edges.push(at);
    if (edges.length === 2) return token;
    return edges.slice(1).map((end, at) => {
      const word = wordOf(text.slice(edges[at], end)).replace(/^-|-$/g, '');
      return { ...token, start: edges[at], end, word };
    });
  });
}

/** Yields each sentence with its entities. An entity that crosses a sentence boundary merges the two sentences. */
function* withEntities(text: string, entities: Span[]): Iterable<TaggedSentence> {
  const sorted = entities.toSorted((a, b) => a.start - b.start);
  const cuts = new Set(entities.flatMap(({ start, end }) => [start, end]));
  let pending: TaggedSentence | undefined;
  let next = 0;
  for (const sentence of sentencesOf(text)) {
    pending ??= { sentence: { ...sentence, tokens: [] }, spans: [] };
    const tokens = cuts.size > 0 ? cutTokens(text, sentence.tokens, cuts) : sentence.tokens;
    pending.sentence.tokens.push(...tokens);
    const { end } = sentence.tokens[sentence.tokens.length - 1];
    while (next < sorted.length && sorted[next].start < end) pending.spans.push(sorted[next++]);
    if (pending.spans.some((span) => span.end > end)) continue;
    yield pending;
    pending = undefined;
  }
  if (pending) yield pending;
}

function linkSpans(context: SentenceContext, spans: Span[]): Promise<Match[]> {
  const ranges = spans.map(({ start, end }) => ({
    first: context.tokens.findIndex((token) => token.end > start),
    end: context.tokens.findLastIndex((token) => token.start < end) + 1,
  }));
  const nonEmpty = ranges.filter(({ first, end }) => first >= 0 && first < end);
  return lookUpEach(context, nonEmpty);
}

function toMention(
  context: SentenceContext,
  { ranges, prediction, resemblance }: Match,
  attributes: Attributes,
): FoundMention {
  const { tokens } = context;
  const parts = ranges.map(({ first, end }): [number, number] => [tokens[first].start, tokens[end - 1].end]);
  const [start, end] = [parts[0][0], parts[parts.length - 1][1]];
  const [text, expanded] = [context.text.slice(start, end), phraseOf(context, ranges)];
  const differs = expanded !== text.replace(/\s+/g, ' ');
  const optional = { ...(parts.length > 1 && { parts }), ...(differs && { expanded }) };
  return {
    ...structuredClone(prediction),
    text,
    start,
    end,
    ...optional,
    ...attributes,
    kind: 'finding',
    spanConfidence: resemblance,
    hypothetical: false,
    role: null,
    drugs: [],
    severity: null,
    outcome: null,
    watched: false,
  };
}

/** Finds a text's mentions, links them to concepts, and classifies their attributes. */
export async function annotateText(
  text: string,
  linker: Linker,
  settings: Settings,
): Promise<FoundMention[]> {
  const { tagger, minResemblance, signal } = settings;
  const abbreviations = await Abbreviations.of(text, Object.entries(settings.abbreviations ?? {}));
  const cues = await CueTable.with(settings.cues);
  const classifier = new AttributeClassifier(cues);
  const entities = tagger ? (await tagger.predict(text, { signal })).entities : [];
  const pace = pacer(signal);
  async function find({ sentence, spans }: TaggedSentence) {
    await pace();
    const context = { text, tokens: sentence.tokens, abbreviations, cues, minResemblance, ...linker };
    const unsplit = await (tagger ? linkSpans(context, spans) : findMentions(context));
    return { context, sentence, found: await splitCoordinated(context, unsplit) };
  }
  const mentions: FoundMention[] = [];
  const searched = mapAhead(withEntities(text, entities), find, SENTENCES_AHEAD, signal);
  for await (const { context, sentence, found } of searched) {
    const attributes = classifier.attributesOf(sentence, found);
    mentions.push(...found.map((one, index) => toMention(context, one, attributes[index])));
    await pace();
  }
  return mentions;
}
