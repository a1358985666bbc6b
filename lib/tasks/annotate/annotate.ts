import type { Span } from '../../data/annotated/types.js';
import { forEachPaced } from '../../io/pace.js';
import { Abbreviations } from './abbreviations.js';
import type { Annotator } from './annotator/annotator.js';
import { describeMentions, readMentions } from './annotator/link.js';
import { CleanText } from './clean.js';
import type { AnnotateOptions } from './options.js';
import { CueTable } from './rules/cues.js';
import { searchMentions } from './search/search.js';
import { keepDrafts, labelledAsNone, withCodesOfItsKind, withinScope } from './select.js';
import type { Draft, FoundMention, Linker, Post } from './types.js';
import { mergeUnread, omitForeignPassages } from './unread.js';
import { isWatched } from './watchlist.js';

type Settings = Omit<AnnotateOptions, 'annotator'> & { annotator?: Annotator };

const DEFAULT_RESEMBLANCE = 0.8;
/** A span that the annotator is less sure of than this gets no code, unless the search by names would have found it too. */
const MIN_SPAN_CONFIDENCE = 0.55;

async function draftMentions(post: Post, settings: Settings): Promise<Draft[]> {
  const { annotator, tagger, entityTypes, minResemblance = DEFAULT_RESEMBLANCE, signal } = settings;
  if (!tagger) return annotator ? readMentions(post, annotator) : searchMentions(post, minResemblance);
  const entities = (await tagger.predict(post.clean.original, { signal })).entities
    .filter(({ type = '' }) => entityTypes?.includes(type) ?? true)
    .map((entity) => ({ type: '', ...entity, ...post.clean.fromOriginal(entity) }))
    .filter(({ start, end }) => start < end);
  const drafts = await searchMentions(post, minResemblance, entities);
  return annotator ? describeMentions(post, annotator, drafts) : drafts;
}

/** Without `kinds`, a drug is shown if the model has drugs, or this one, or the user's own tagger found it. */
function isWanted({ kind, prediction }: Draft, { hasDrugs }: Linker, { kinds, tagger }: Settings): boolean {
  return (
    kinds?.includes(kind) ??
    (kind === 'finding' || hasDrugs || prediction.concept !== null || tagger !== undefined)
  );
}

function toMention({ clean, linker }: Post, draft: Draft, settings: Settings): FoundMention {
  const {
    parts: cleanParts,
    phrase,
    prediction,
    known,
    resemblance,
    seriousness,
    isRuledOut,
    cues,
    ...said
  } = draft;
  const parts = cleanParts.map((part: Span) => clean.toOriginal(part));
  const [{ start }, { end }] = [parts[0], parts[parts.length - 1]];
  const text = clean.original.slice(start, end);
  const isDoubtful =
    settings.annotator &&
    !settings.tagger &&
    prediction.concept &&
    draft.spanConfidence < MIN_SPAN_CONFIDENCE &&
    resemblance < DEFAULT_RESEMBLANCE;
  const mention: FoundMention = {
    ...structuredClone({ ...prediction, candidates: prediction.candidates.slice(0, settings.topK) }),
    ...(isDoubtful && { status: 'unsure', concept: null }),
    text,
    start,
    end,
    ...(parts.length > 1 && { parts: parts.map((part) => [part.start, part.end]) }),
    ...(phrase !== text.replace(/\s+/g, ' ') && { expanded: phrase }),
    ...said,
    ...(settings.explain && {
      decidedBy: {
        span: settings.tagger ? 'tagger' : settings.annotator ? 'annotator' : 'search',
        attributes: cues ? 'rules' : 'annotator',
        ...(cues && { cues }),
      },
    }),
    watched: isWatched(draft, linker, settings.watch === undefined),
  };
  if (isDoubtful && mention.preferredTerm) mention.preferredTerm.concept = null;
  return mention;
}

/** Finds a text's mentions, links them to concepts, and says what the text says of them. */
export async function annotateText(
  text: string,
  linker: Linker,
  settings: Settings,
): Promise<FoundMention[]> {
  const { signal } = settings;
  const clean = new CleanText(text);
  const unread = settings.annotator ? await omitForeignPassages(clean, linker, signal) : [];
  const abbreviations = await Abbreviations.of(clean.text, Object.entries(settings.abbreviations ?? {}));
  const post = { clean, abbreviations, cues: await CueTable.with(settings.cues), linker, signal };
  const drafts = (await draftMentions(post, settings)).map((draft) => withCodesOfItsKind(draft, linker));
  const none = await labelledAsNone(post, settings.tagger ? [] : drafts);
  const scoped = await withinScope(drafts, linker);
  const kept = [...drafts.keys()]
    .filter((index) => scoped[index] && !none.has(drafts[index]) && isWanted(scoped[index], linker, settings))
    // The words that complete a mention may come before the mention ahead of it.
    .sort((a, b) => drafts[a].parts[0].start - drafts[b].parts[0].start);
  const mentions: FoundMention[] = [];
  const chosen = keepDrafts(
    scoped.map((draft, index) => draft ?? drafts[index]),
    kept,
  );
  await forEachPaced(chosen, (draft) => mentions.push(toMention(post, draft, settings)), signal);
  return mergeUnread(mentions, unread);
}
