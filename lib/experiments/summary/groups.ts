import { detach } from '../../data/strings.js';
import { LIMITS, limitError } from '../../limits.js';
import type { Value } from './dimensions.js';

export interface Group {
  values: Value[];
  mentions: number;
  /** The posts' numbers. One may repeat, where a post's rows lie apart. */
  posts: number[];
}

const keyOf = (values: Value[]) => JSON.stringify(values.map(({ id, name }) => id || [name ?? '']));

export const distinctPosts = ({ posts }: Group) => new Set(posts);

/** Collects the posts of each combination of values. */
export class Groups implements Iterable<Group> {
  readonly #groups = new Map<string, Group>();
  /** By a value's place and id, its first name. A concept may have been renamed between two releases. */
  readonly #names = new Map<string, string>();
  #entries = 0;

  /** `source` is what errors call the data. */
  constructor(private readonly source: string) {}

  /** Counts one mention under each combination of the choices. Where there is no choice, the value is empty. */
  add(choices: Value[][], post: number): void {
    let combinations: Value[][] = [[]];
    for (const [at, choice] of choices.entries()) {
      for (const { id, name } of choice)
        if (id && name && !this.#names.has(`${at} ${id}`)) this.#names.set(`${at} ${id}`, detach(name));
      const distinct =
        choice.length > 1 ? [...new Map(choice.map((one) => [keyOf([one]), one])).values()] : choice;
      const values = distinct.length > 0 ? distinct : [{ id: '' }];
      this.#require(combinations.length * values.length, 'summaryGroups');
      combinations = combinations.flatMap((start) => values.map((value) => [...start, value]));
    }
    for (const values of combinations) {
      const group = this.get(values) ?? this.#create(values);
      group.mentions++;
      if (group.posts.at(-1) === post) continue;
      group.posts.push(post);
      this.#require(++this.#entries, 'summaryEntries');
    }
  }

  get(values: Value[]): Group | undefined {
    return this.#groups.get(keyOf(values));
  }

  *[Symbol.iterator](): Iterator<Group> {
    for (const group of this.#groups.values()) {
      for (const [at, value] of group.values.entries()) value.name ||= this.#names.get(`${at} ${value.id}`);
      yield group;
    }
  }

  #create(values: Value[]): Group {
    const kept = values.map(({ id, name = '' }) => ({ id: detach(id), name: id ? '' : detach(name) }));
    const group = { values: kept, mentions: 0, posts: [] };
    this.#require(this.#groups.set(keyOf(values), group).size, 'summaryGroups');
    return group;
  }

  #require(count: number, limit: 'summaryGroups' | 'summaryEntries'): void {
    if (count <= LIMITS[limit]) return;
    const cause = `${this.source} has too many ${limit === 'summaryGroups' ? 'groups' : 'posts over all its groups'}`;
    throw limitError(cause, LIMITS[limit], 'Count by fewer columns, or by columns with fewer values.');
  }
}
