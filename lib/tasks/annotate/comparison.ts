// An annotated post beside what `annotate` found in it.

import type { PlacedPost } from '../../data/annotated/posts.js';
import type { AnnotatedPost, Details, LabelledMention } from '../../data/annotated/types.js';
import { append } from '../../data/multimap.js';
import type { Terminology } from '../../terminology/terminology.js';
import type { Miss } from './evaluation-types.js';
import { kindOf, type Marked, type Overlap, oneToOne, overlapsOf, wordsOf } from './pairing.js';
import type { FoundMention } from './types.js';

/** The kinds of the mentions for which `holds` is true. */
export function kindsWhere(
  posts: AnnotatedPost[],
  holds: (mention: LabelledMention) => boolean,
): Details['kind'][] {
  return (['finding', 'drug'] as const).filter((kind) =>
    posts.some(({ mentions }) => mentions.some((mention) => kindOf(mention) === kind && holds(mention))),
  );
}

export const isCoded = ({ concept }: LabelledMention) => concept !== undefined;

/** Finds expected ids in a terminology, and keeps those that it lacks. */
export class ExpectedCodes {
  readonly unknown = new Set<string>();

  constructor(private readonly terminology: Pick<Terminology, 'get'>) {}

  /** The ids that are right for a mention, as the terminology spells them. */
  of({ concept }: LabelledMention): string[] {
    return [concept ?? []].flat().map((id) => {
      // brat and PubTator put a source before each id: SNOMED:25064002, HPO:HP:0002315 or HPO:0002315.
      const spellings = [id, id.replace(/^[^:]*:/, ''), id.replace(/^HPO:/i, 'HP:'), `MESH:${id}`];
      const [known] = spellings.flatMap((spelling) => this.terminology.get(spelling)?.id ?? []);
      if (!known) this.unknown.add(id);
      return known ?? id;
    });
  }
}

export class Comparison {
  readonly pairs: Overlap<LabelledMention, FoundMention>[];
  readonly #expectedOf: Map<FoundMention, LabelledMention>;
  readonly #overlapping = new Map<FoundMention, LabelledMention[]>();

  constructor(
    readonly post: PlacedPost,
    readonly found: FoundMention[],
  ) {
    const overlaps = overlapsOf(post.mentions, found);
    for (const overlap of overlaps) append(this.#overlapping, overlap.found, overlap.expected);
    this.pairs = oneToOne(overlaps).sort((a, b) => a.expected.start - b.expected.start);
    this.#expectedOf = new Map(this.pairs.map((pair) => [pair.found, pair.expected]));
  }

  expectedOf(found: FoundMention): LabelledMention | undefined {
    return this.#expectedOf.get(found);
  }

  /**
   * The ids that would be right for each found mention of these kinds: none where its words are no mention. A mention
   * whose code the post does not give is left out.
   */
  rightCodes(kinds: Details['kind'][], codes: ExpectedCodes): { found: FoundMention; ids: string[] }[] {
    return this.found.flatMap((found) => {
      const paired = this.expectedOf(found);
      // One expected "pain and stiffness" may have both codes, and be found as two mentions.
      const expected = paired ? [paired] : (this.#overlapping.get(found) ?? []);
      if (!kinds.includes(found.kind) || !expected.every(isCoded)) return [];
      return { found, ids: expected.flatMap((mention) => codes.of(mention)) };
    });
  }

  words(mention: Marked): string {
    return wordsOf(this.post.text, mention);
  }

  miss(mention: Marked, expected: Miss['expected'], got: Miss['got']): Miss {
    const [{ source, line }, { start, end }] = [this.post, mention];
    return { source, line, start, end, text: this.words(mention), expected, got };
  }
}
