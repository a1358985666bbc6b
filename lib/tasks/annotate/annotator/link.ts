// Looks the annotator's mentions up, each in the wording that the model of concepts is surest of.
import { mapAhead } from '../../../serving/map-ahead.js';
import type { Draft, Lookup, Post } from '../types.js';
import type { Annotator } from './annotator.js';
import { describeReadings } from './describe.js';
import type { Reading } from './read.js';
import { reviseSpans, withoutStrayDrugs } from './revise.js';
import { knownCores, type Wording, withSharedWords, wordingsOf } from './wordings.js';

type Linked = Wording & Lookup;

/** A completed wording wins unless the mention's own is surer by this much. It says more, and so is harder to be sure of. */
const COMPLETION_BONUS = 0.15;
/** The resemblance to a name or an example that an item needs with a list's shared word. */
const MIN_SHARED_RESEMBLANCE = 0.9;
/** A name within a mention stands for it only if the whole has that concept among this many candidates. */
const CORE_CANDIDATES = 2;
/** This many mentions are linked at once, so that their phrases fill the model's batches. */
const MENTIONS_AHEAD = 256;

async function lookUp({ linker }: Post, wordings: Wording[]): Promise<Linked[]> {
  const lookups = await linker.lookUp(wordings.map(({ phrase }) => phrase));
  return wordings.map((wording, index) => ({ ...wording, ...lookups[index] }));
}

const sureness = ({ prediction }: Linked) => (prediction.status === 'no-match' ? 0 : prediction.confidence);

async function link(post: Post, readings: Reading[], index: number): Promise<Linked> {
  const reading = readings[index];
  const [own, completed] = await lookUp(post, await wordingsOf(post, readings, index));
  const best = completed && sureness(completed) + COMPLETION_BONUS > sureness(own) ? completed : own;
  if (
    best.prediction.concept ||
    best.known ||
    reading.type !== 'finding' ||
    post.linker.isOverridden(best.phrase)
  )
    return best;

  const [items, cores] = await Promise.all([
    lookUp(post, withSharedWords(post, readings, index)),
    lookUp(post, best.prediction.status === 'unsure' ? knownCores(post, reading) : []),
  ]);
  const likely = best.prediction.candidates.slice(0, CORE_CANDIDATES).map(({ concept }) => concept.id);
  return (
    cores.find(({ prediction: { concept } }) => concept && likely.includes(concept.id)) ??
    items.find(
      ({ prediction, resemblance }) => prediction.concept && resemblance >= MIN_SHARED_RESEMBLANCE,
    ) ??
    best
  );
}

export async function readMentions(post: Post, annotator: Annotator): Promise<Draft[]> {
  const { clean, cues, signal } = post;
  const readings = await reviseSpans(
    post,
    annotator,
    await annotator.read(clean.text, { isKnown: post.linker.isKnown, signal }),
  );
  const descriptions = await describeReadings(clean.text, readings, cues);
  const drafts: Draft[] = [];
  for await (const linked of mapAhead(
    readings.keys(),
    (index) => link(post, readings, index),
    MENTIONS_AHEAD,
    signal,
  ))
    drafts.push({
      ...linked,
      ...descriptions[drafts.length],
      spanConfidence: readings[drafts.length].spanConfidence,
    });
  return withoutStrayDrugs(drafts, readings, post.linker);
}

/** Gives mentions that a tagger found the annotator's attributes and links. */
export async function describeMentions(
  { clean, cues, signal }: Post,
  annotator: Annotator,
  drafts: Draft[],
): Promise<Draft[]> {
  const readings = await annotator.read(clean.text, { spans: drafts.map(({ parts }) => parts[0]), signal });
  if (readings.length < drafts.length) return drafts;
  const descriptions = await describeReadings(clean.text, readings, cues);
  return drafts.map(({ relative: _, cues: _cues, ...draft }, index) => ({
    ...draft,
    ...descriptions[index],
    ...(draft.kind === 'drug' && { kind: draft.kind }),
  }));
}
