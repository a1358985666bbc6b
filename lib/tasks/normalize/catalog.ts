import { BertmcnError, type Message, msg, option } from '../../errors.js';
import { forEachPaced } from '../../io/pace.js';
import type { RowFacts } from '../../model/concept-index.js';
import { exactNames } from '../../terminology/names.js';
import { versionOf } from '../../terminology/snomed.js';
import type { Terminology } from '../../terminology/terminology.js';
import type { TerminologyConcept } from '../../terminology/types.js';
import { fingerprint, matchKey } from '../../tokenizer/keys.js';
import type { Concept, Scope } from '../shared/prediction.js';

const MAX_CACHED_SCOPES = 32;
const ACRONYM = /^(?=.{2,5}$)\p{Lu}[\p{Lu}\d]+s?$/u;

/** A terminology as a model uses it: its concepts numbered, found by name, and narrowed by scope. */
export class Catalog {
  /** An open hash table of names: pairs of (concept's index + 1, hash). A Map of a million builds too slowly. */
  readonly #names: Int32Array;
  readonly #scopes = new Map<string, Promise<Uint8Array>>();

  private constructor(
    readonly terminology: Terminology,
    names: number,
    private readonly whole?: Terminology,
  ) {
    this.#names = new Int32Array(2 * 2 ** Math.ceil(Math.log2(1.5 * (names + 1))));
  }

  /** If the concepts are only part of a `whole` terminology, scopes use the whole one's hierarchy. */
  static async of(terminology: Terminology, signal?: AbortSignal, whole?: Terminology): Promise<Catalog> {
    let names = 0;
    await forEachPaced(terminology.concepts, ({ synonyms = [] }) => (names += 1 + synonyms.length), signal);
    const catalog = new Catalog(terminology, names, whole);
    const addNames = (concept: TerminologyConcept, index: number) => {
      for (const name of exactNames(concept)) catalog.#addName(fingerprint(name), index);
    };
    await forEachPaced(terminology.concepts, addNames, signal);
    return catalog;
  }

  /** Builds the catalog faster, from the fingerprints in an index. Those of examples do no harm: `named` checks each hit. */
  static async ofRows(
    terminology: Terminology,
    { keys, concepts: owners }: Pick<RowFacts, 'keys' | 'concepts'>,
    signal?: AbortSignal,
  ): Promise<Catalog> {
    const catalog = new Catalog(terminology, keys.length);
    const addRow = (owner: number, row: number) => {
      if (keys[row] !== 0 && owner < terminology.concepts.length) catalog.#addName(keys[row], owner);
    };
    await forEachPaced(owners, addRow, signal);
    return catalog;
  }

  get concepts(): readonly TerminologyConcept[] {
    return this.terminology.concepts;
  }

  /** By id or alternative id. */
  indexOf(id: string): number | undefined {
    return this.terminology.indexOf(id);
  }

  /** The concept as results show it. */
  describe(concept: TerminologyConcept): Concept {
    const { id, name, levels } = concept;
    const { system = this.terminology.info.system } = concept;
    const version = concept.system ? concept.version : versionOf(this.terminology);
    return {
      id,
      name,
      ...(system && { system }),
      ...(version && { version }),
      ...(levels && { levels: levels.map((level) => ({ ...level })) }),
    };
  }

  /** The id of a MedDRA concept's PT. */
  preferredTermOf(index: number): string | undefined {
    return this.concepts[index].levels?.[0].id;
  }

  #addName(key: number, concept: number): void {
    const table = this.#names;
    const hash = key | 0;
    let slot = (2 * hash) & (table.length - 1);
    while (table[slot] !== 0) slot = (slot + 2) & (table.length - 1);
    table[slot] = concept + 1;
    table[slot + 1] = hash;
  }

  /** The concepts that have `text` as a name. A short acronym must match in case: "all" is not "ALL". */
  named(text: string): { concept: number; name: string }[] {
    const table = this.#names;
    const hash = fingerprint(text) | 0;
    const matches = (name: string) =>
      matchKey(name) === matchKey(text) && (!ACRONYM.test(name) || text.includes(name));
    const found: { concept: number; name: string }[] = [];
    for (
      let slot = (2 * hash) & (table.length - 1);
      table[slot] !== 0;
      slot = (slot + 2) & (table.length - 1)
    ) {
      const concept = table[slot] - 1;
      if (table[slot + 1] !== hash || found.at(-1)?.concept === concept) continue;
      const name = exactNames(this.concepts[concept]).find(matches);
      if (name !== undefined) found.push({ concept, name });
    }
    return found;
  }

  /** 1 for each concept in the scope, or `undefined` for no restriction. Equal scopes give the same array. */
  allowed({ types, subtree }: Scope): Promise<Uint8Array> | undefined {
    if (!types && !subtree) return undefined;
    const key = JSON.stringify([types, subtree]);
    const mask = this.#scopes.get(key) ?? this.#mask({ types, subtree });
    this.#scopes.delete(key);
    this.#scopes.set(key, mask);
    const [oldest] = this.#scopes.keys();
    if (this.#scopes.size > MAX_CACHED_SCOPES) this.#scopes.delete(oldest);
    return mask;
  }

  async #mask({ types, subtree }: Scope): Promise<Uint8Array> {
    const refuse = (name: string, cause: Message) =>
      new BertmcnError('INVALID_OPTION', msg`${cause}. Check it against the model's terminology.`, {
        option: name,
      });
    const branches = (subtree ?? []).map((id) =>
      (this.whole?.get(id) ? this.whole : this.terminology).subtree([id]),
    );
    const missing = subtree?.find((_, index) => branches[index].size === 0);
    if (missing !== undefined)
      throw refuse('subtree', msg`${option('subtree')}: '${missing}' is not a live concept`);
    const unused = new Set(types);
    const mask = new Uint8Array(this.concepts.length);
    await forEachPaced(this.concepts, (concept, index) => {
      for (const type of concept.types ?? []) unused.delete(type);
      const hasType = !types || types.some((type) => concept.types?.includes(type));
      if (hasType && (!subtree || branches.some((branch) => branch.has(concept.id)))) mask[index] = 1;
    });
    if (unused.size > 0)
      throw refuse('types', msg`${option('types')}: no concept has the type '${[...unused][0]}'`);
    if (!mask.includes(1)) {
      throw refuse(
        'subtree',
        types ? 'No concept is both in that subtree and of those types' : 'No label is in that subtree',
      );
    }
    return mask;
  }
}
