// One pass over a coded table. It keeps numbers of posts, and none of the rows.
import { detach } from '../../data/strings.js';
import { cellAt } from '../../data/tables/row.js';
import { dataError } from '../../errors.js';
import { LIMITS, limitError } from '../../limits.js';
import { CodedMention } from './coded-mention.js';
import type { CodedRow, CodedTable } from './coded-table.js';
import type { Dimension } from './dimensions.js';
import { Groups } from './groups.js';
import { selectionFor } from './selection.js';
import type { Attribute, Measure } from './types.js';

/** The bits of a post's state. */
const [FOUND, UNSURE, UNREAD] = [1, 2, 4];
const MAX_MODEL_IDS = 20;

export const COUNTED = 'counted';

function stateOf(mention: CodedMention): number {
  if (mention.flag('unsupported_language')) return UNREAD;
  if (mention.codes('concept').length > 0) return FOUND;
  return mention.word('status') === 'unsure' ? UNSURE : 0;
}

export class Tally {
  /** The counted mentions, by every dimension. */
  readonly counts: Groups;
  /** All posts, by the user's own columns. */
  readonly strata: Groups;
  /** The posts that name a drug, by the user's own columns and then that drug. */
  readonly exposed: Groups;
  /** All mentions, by `COUNTED` or the reason for leaving them out. */
  readonly verdicts: Groups;
  readonly modelIds = new Set<string>();
  readonly #states: number[] = [];
  readonly #numbers = new Map<string, number>();

  constructor(
    readonly table: CodedTable,
    readonly dimensions: Dimension[],
    private readonly postColumn?: number,
  ) {
    [this.counts, this.strata, this.exposed, this.verdicts] = Array.from(
      { length: 4 },
      () => new Groups(table.name),
    );
  }

  get posts(): number {
    return this.#states.length;
  }

  async read(leaveOut: Attribute[]): Promise<this> {
    const { table, dimensions } = this;
    const reasonFor = selectionFor(dimensions, leaveOut);
    const own = dimensions.filter(({ of }) => of === 'post');
    const drug = dimensions.find(({ of }) => of === 'drug');
    for await (const row of table.rows) {
      const mention = new CodedMention(table, row);
      const post = this.#numberOf(row);
      const stratum = own.map(({ valuesOf }) => valuesOf(mention));
      this.strata.add(stratum, post);
      if (!mention.exists) continue;
      this.#states[post] |= stateOf(mention);
      if (this.modelIds.size < MAX_MODEL_IDS && mention.cell('model_id'))
        this.modelIds.add(mention.cell('model_id'));
      const reason = reasonFor(mention);
      this.verdicts.add([[{ id: reason ?? COUNTED }]], post);
      // A drug that was taken is in the denominator, whether or not it has a reaction.
      if (drug && (!reason || reason === 'drug'))
        this.exposed.add([...stratum, drug.valuesOf(mention)], post);
      if (!reason)
        this.counts.add(
          dimensions.map(({ valuesOf }) => valuesOf(mention)),
          post,
        );
    }
    if (this.posts === 0)
      throw dataError(table.name, undefined, 'found no rows, so there is nothing to count.');
    return this;
  }

  /** How many of these posts, or else of all, have each measure. */
  measure(posts: Iterable<number> = this.#states.keys()): Record<Measure, number> {
    const counts = { unsure: 0, empty: 0, unread: 0 };
    for (const post of posts) {
      const state = this.#states[post];
      if (state === 0) counts.empty++;
      if (state & UNSURE) counts.unsure++;
      if (state & UNREAD) counts.unread++;
    }
    return counts;
  }

  /** A post's rows need not be adjacent, since people sort tables. */
  #numberOf(row: CodedRow): number {
    const { table, postColumn } = this;
    const id = postColumn === undefined ? row.post : cellAt(row, postColumn);
    if (id === '')
      throw dataError(
        table.name,
        row.line,
        `'${table.columns[postColumn ?? 0]}' is empty, so the row's post is unknown.`,
      );
    const known = id === undefined ? undefined : this.#numbers.get(id);
    if (known !== undefined) return known;
    if (this.posts === LIMITS.summaryPosts)
      throw limitError(
        `${table.name}:${row.line}: there are too many posts`,
        LIMITS.summaryPosts,
        'Summarize it in parts.',
      );
    if (id !== undefined) this.#numbers.set(detach(id), this.posts);
    return this.#states.push(0) - 1;
  }
}
