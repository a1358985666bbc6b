import { detach, listFirst } from '../data/strings.js';
import type { Notice, Progress, ProgressOptions } from '../progress.js';
import { notice } from '../progress.js';

const EXAMPLES = 3;

const KINDS = {
  repeated: ['info', 'Ids given more than once were merged, under the first name'],
  nameless: ['warning', 'Concepts with no name were left out'],
  namedBySynonym: ['warning', 'Concepts with no preferred name go by their first synonym'],
  danglingParent: ['info', 'Links to parents that are not live concepts here were dropped'],
  ownParent: ['info', 'Links from a concept to itself as its parent were dropped'],
  sharedAltId: [
    'warning',
    'Alternative ids that two concepts claim mean their owner, or else the first claimant',
  ],
  liveAndRetired: ['warning', 'Ids that are both live and retired were kept live'],
  lostReplacement: ['info', 'Retired concepts whose replacements lead to no live concept here have none'],
  imported: ['info', 'Terms imported from other ontologies were left out'],
} as const satisfies Record<string, [Notice['level'], string]>;

type Kind = keyof typeof KINDS;

export function isNoticeOf(kind: Kind, event: Progress): boolean {
  return event.type === 'notice' && event.message.includes(KINDS[kind][1]);
}

/** Counts a terminology's problems by kind, so that each kind is reported once rather than once per concept. */
export class Warnings {
  readonly #found = new Map<Kind, { count: number; examples: string[] }>();

  add(kind: Kind, example: string): void {
    const found = this.#found.get(kind) ?? { count: 0, examples: [] };
    this.#found.set(kind, found);
    found.count++;
    if (found.examples.length <= EXAMPLES && !found.examples.includes(example)) {
      found.examples.push(detach(example));
    }
  }

  report(subject: string | undefined, { onProgress }: ProgressOptions): void {
    for (const [kind, { count, examples }] of this.#found) {
      const [level, text] = KINDS[kind];
      const message = `${subject ?? 'Terminology'}: ${text}: ${count} (${listFirst(examples, EXAMPLES)}).`;
      onProgress?.(notice(level, message));
    }
  }
}
