// Finds mentions without the annotator: by the model's own names, or with a user's tagger. The cue rules describe them.
import type { Attributes, Entity } from '../../../data/annotated/types.js';
import { pacer } from '../../../io/pace.js';
import { mapAhead } from '../../../serving/map-ahead.js';
import { AttributeClassifier } from '../rules/attributes.js';
import { rangeOf, type SentenceWithSpans, withSpans } from '../sentences.js';
import { type Draft, type Post, UNDESCRIBED } from '../types.js';
import { splitCoordinated } from './coordination.js';
import { findMentions, lookUpEach, type Match, phraseOf, type SentenceContext } from './find.js';

/** This many sentences are searched at once, so that their phrases fill the model's batches. */
const SENTENCES_AHEAD = 32;
const DRUG_TYPE = /drug|medicat|medicine|chemical|vaccin/i;

export type TaggedEntity = Entity & { confidence?: number };

function toDraft(
  context: SentenceContext,
  { ranges, ...lookup }: Match,
  attributes: Attributes,
  entities: TaggedEntity[],
): Draft {
  const { tokens } = context;
  const parts = ranges.map(({ first, end }) => ({ start: tokens[first].start, end: tokens[end - 1].end }));
  const entity = entities.find(({ start, end }) =>
    parts.some((part) => part.start < end && start < part.end),
  );
  const isDrug =
    entity?.type !== undefined && DRUG_TYPE.test(entity.type) && !/reaction|effect|event/i.test(entity.type);
  return {
    ...UNDESCRIBED,
    ...lookup,
    ...attributes,
    parts,
    phrase: phraseOf(context, ranges),
    kind: isDrug ? 'drug' : 'finding',
    ...(entity?.type && { type: entity.type }),
    spanConfidence: entity ? (entity.confidence ?? 1) : lookup.resemblance,
    isRuledOut: attributes.negated && !attributes.uncertain,
  };
}

/** With a tagger's `entities`, those are the mentions, once lists among them are split. */
export async function searchMentions(
  post: Post,
  minResemblance: number,
  entities?: TaggedEntity[],
): Promise<Draft[]> {
  const { clean, abbreviations, cues, linker, signal } = post;
  const lookUp = entities ? linker.lookUp : linker.tryOut;
  const pace = pacer(signal);
  async function find({ sentence, spans }: SentenceWithSpans<TaggedEntity>) {
    await pace();
    const { tokens } = sentence;
    const context = { ...linker, lookUp, text: clean.text, tokens, abbreviations, cues, minResemblance };
    const ranges = spans.flatMap((span) => rangeOf(tokens, span));
    const unsplit = await (entities ? lookUpEach(context, ranges) : findMentions(context));
    return { context, sentence, spans, found: await splitCoordinated(context, unsplit) };
  }
  const classifier = new AttributeClassifier(cues);
  const drafts: Draft[] = [];
  const searched = mapAhead(withSpans(clean.text, entities ?? []), find, SENTENCES_AHEAD, signal);
  for await (const { context, sentence, spans, found } of searched) {
    const attributes = classifier.attributesOf(sentence, found);
    drafts.push(...found.map((one, index) => toDraft(context, one, attributes[index], spans)));
    await pace();
  }
  return drafts;
}
