import type { Span } from '../../data/annotated/types.js';
import { pacer } from '../../io/pace.js';
import { mapAhead } from '../../serving/map-ahead.js';
import { Abbreviations } from './abbreviations.js';
import { Context } from './context.js';
import { splitCoordinated } from './coordination.js';
import { CueTable } from './cues.js';
import { type Found, findMentions, lookUpRuns, phraseOf, type Scene } from './find.js';
import type { AnnotateOptions } from './options.js';
import { type Sentence, sentencesOf, type Token, wordOf } from './sentences.js';
import type { Attributes, Linker, Mention } from './types.js';

/** Sentences that are worked on at once, so that their phrases fill the model's batches. */
const SENTENCES_AHEAD = 32;

type Settings = Pick<AnnotateOptions, 'tagger' | 'abbreviations' | 'cues' | 'signal'> & {
  minResemblance: number;
};

/** Cuts tokens where a tagger's entity starts or ends inside one, as in "non-diabetic". */
function cutTokens(text: string, tokens: Token[], cuts: Set<number>): Token[] {
  return tokens.flatMap((token) => {
    const inside = Array.from(
      { length: token.end - token.start - 1 },
      (_, at) => token.start + 1 + at,
    ).filter((place) => cuts.has(place));
    const edges = [token.start, ...inside, token.end];
    if (inside.length === 0) return token;
    return edges.slice(1).map((end, at) => ({
      ...token,
      start: edges[at],
      end,
      word: wordOf(text.slice(edges[at], end)).replace(/^-|-$/g, ''),
    }));
  });
}

/** Each sentence, with the entities that start in it. One that runs over its end joins the next to it. */
function* withEntities(text: string, entities: Span[]): Iterable<{ sentence: Sentence; spans: Span[] }> {
  const sorted = entities.toSorted((a, b) => a.start - b.start);
  const cuts = new Set(entities.flatMap(({ start, end }) => [start, end]));
  let held: { sentence: Sentence; spans: Span[] } | undefined;
  let next = 0;
  for (const sentence of sentencesOf(text)) {
    held ??= { sentence: { ...sentence, tokens: [] }, spans: [] };
    held.sentence.tokens.push(...(cuts.size > 0 ? cutTokens(text, sentence.tokens, cuts) : sentence.tokens));
    const { end } = sentence.tokens[sentence.tokens.length - 1];
    while (next < sorted.length && sorted[next].start < end) held.spans.push(sorted[next++]);
    if (held.spans.some((span) => span.end > end)) continue;
    yield held;
    held = undefined;
  }
  if (held) yield held;
}

function linkSpans(scene: Scene, spans: Span[]): Promise<Found[]> {
  const runs = spans.map(({ start, end }) => ({
    first: scene.tokens.findIndex((token) => token.end > start),
    end: scene.tokens.findLastIndex((token) => token.start < end) + 1,
  }));
  return lookUpRuns(
    scene,
    runs.filter(({ first, end }) => first >= 0 && first < end).map((run) => [run]),
  );
}

function present(scene: Scene, { runs, prediction }: Found, attributes: Attributes): Mention {
  const parts = runs.map(({ first, end }): [number, number] => [
    scene.tokens[first].start,
    scene.tokens[end - 1].end,
  ]);
  const [start, end] = [parts[0][0], parts[parts.length - 1][1]];
  const [text, expanded] = [scene.text.slice(start, end), phraseOf(scene, runs)];
  const differs = expanded !== text.replace(/\s+/g, ' ');
  return {
    ...structuredClone(prediction),
    text,
    start,
    end,
    ...(parts.length > 1 && { parts }),
    ...(differs && { expanded }),
    ...attributes,
  };
}

/** Finds a text's mentions, links them, and reads the words around them. */
export async function annotateText(text: string, linker: Linker, settings: Settings): Promise<Mention[]> {
  const { tagger, minResemblance, signal } = settings;
  const abbreviations = await Abbreviations.of(text, Object.entries(settings.abbreviations ?? {}));
  const cues = await CueTable.with(settings.cues);
  const context = new Context(cues);
  const entities = tagger ? (await tagger.predict(text, { signal })).entities : [];
  const pace = pacer(signal);
  async function find({ sentence, spans }: { sentence: Sentence; spans: Span[] }) {
    await pace();
    const scene = { text, tokens: sentence.tokens, abbreviations, cues, minResemblance, ...linker };
    return {
      scene,
      sentence,
      found: await splitCoordinated(scene, await (tagger ? linkSpans(scene, spans) : findMentions(scene))),
    };
  }
  const mentions: Mention[] = [];
  for await (const { scene, sentence, found } of mapAhead(
    withEntities(text, entities),
    find,
    SENTENCES_AHEAD,
    signal,
  )) {
    const attributes = context.attributesOf(sentence, found);
    mentions.push(...found.map((one, index) => present(scene, one, attributes[index])));
    await pace();
  }
  return mentions;
}
