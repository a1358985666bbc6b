import { msg, option } from '../../errors.js';
import { listFirst } from '../strings.js';
import type { DraftLabels } from './drafts.js';
import { ENTITY_TYPES, labelKey, type MentionType } from './labels.js';

const LABELS: Record<MentionType, DraftLabels> = {
  finding: { kind: 'finding' },
  reaction: { kind: 'finding', role: 'reaction' },
  indication: { kind: 'finding', role: 'indication' },
  drug: { kind: 'drug' },
  dose: { isDose: true },
  ignore: {},
};

const MOST_LISTED = 20;

/** Says what a corpus's entity types mean, and counts what it cannot place. */
export class TypeMap {
  readonly #own: Map<string, MentionType>;
  readonly #ignored = new Map<string, number>();

  constructor(own: Record<string, MentionType> = {}) {
    this.#own = new Map(Object.entries(own).map(([type, meaning]) => [labelKey(type), meaning]));
  }

  /** The caller's own meaning wins, then `stated`, and then the usual one. The labels have no `kind` for no mention. */
  labelsOf(type: string, stated?: MentionType): DraftLabels {
    const key = labelKey(type);
    const meaning = this.#own.get(key) ?? stated ?? ENTITY_TYPES.get(key);
    if (!meaning) this.countIgnored(type);
    return LABELS[meaning ?? 'ignore'];
  }

  countIgnored(name: string): void {
    this.#ignored.set(name, (this.#ignored.get(name) ?? 0) + 1);
  }

  /** A sentence on what was left out, the most frequent first, or `undefined` if nothing was. */
  summary() {
    if (this.#ignored.size === 0) return undefined;
    const counts = [...this.#ignored]
      .sort((a, b) => b[1] - a[1])
      .map(([name, count]) => `${name} (${count})`);
    const advice = msg`If a type is a finding or a drug, say so with ${option('mentionTypes')}.`;
    return msg`ignored ${listFirst(counts, MOST_LISTED)}. ${advice}`;
  }
}
