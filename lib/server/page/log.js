import { addEntry, readLog } from './store.js';

/** @import { Change, Entry } from './types.js' */

/** A job's decisions, which all tabs share. A tab replaces only what it has seen, and undoes only its own. */
export class DecisionLog {
  /** @type {Entry[]} */
  entries = [];
  /** @type {Map<string, Entry[]>} For each item, the entries that have not been undone. The last is in force. */
  #stacks = new Map();
  /** @type {Map<string, number>} */
  #revisions = new Map();
  /** How many of the stored entries have been read. */
  #read = 0;
  #job;
  #upgrade;

  /**
   * @param {number} job
   * @param {(stored: Entry) => Entry[]} upgrade
   */
  constructor(job, upgrade) {
    this.#job = job;
    this.#upgrade = upgrade;
  }

  /** @param {string} id */
  latest(id) {
    return this.#stacks.get(id)?.at(-1);
  }

  /**
   * Counts an item's entries, so that a change to it can be noticed.
   * @param {string} id
   */
  revision(id) {
    return this.#revisions.get(id) ?? 0;
  }

  /**
   * Puts an entry into force, without storing it.
   * @param {Entry} entry
   */
  apply(entry) {
    const stack = this.#stacks.get(entry.group) ?? [];
    if (entry.decision === 'undone') stack.pop();
    else stack.push(entry);
    this.entries.push(entry);
    this.#stacks.set(entry.group, stack);
    this.#revisions.set(entry.group, this.revision(entry.group) + 1);
  }

  /** Reads what other tabs have stored. */
  async refresh() {
    const stored = await readLog(this.#job);
    for (; this.#read < stored.length; this.#read++)
      for (const entry of this.#upgrade(stored[this.#read])) this.apply(entry);
  }

  /**
   * A decision counts only once it is stored. Returns its index in `entries`.
   * @param {Omit<Entry, 'time'>} fields
   * @param {number} seen The item's revision that the reviewer has seen.
   */
  async #append(fields, seen) {
    const entry = { ...fields, time: new Date().toISOString() };
    while (this.revision(entry.group) === seen) {
      if (await addEntry(this.#job, entry, this.#read)) {
        this.#read++;
        this.apply(entry);
        return this.entries.length - 1;
      }
      await this.refresh();
    }
    const other = this.entries.findLast(({ group }) => group === entry.group)?.reviewer;
    throw new Error(`${other} changed this in another tab. Read the card, and decide again to replace it.`);
  }

  /** @returns {number[]} The indices of the entries that this tab can undo. They outlast a reload. */
  get #own() {
    return JSON.parse(sessionStorage.getItem(`undo ${this.#job}`) ?? '[]');
  }

  set #own(indices) {
    sessionStorage.setItem(`undo ${this.#job}`, JSON.stringify(indices));
  }

  /**
   * @param {Change & Pick<Entry, 'group' | 'reviewer'>} fields
   * @param {number} [seen] The item's revision that the reviewer has seen.
   */
  async record(fields, seen = this.revision(fields.group)) {
    const index = await this.#append(fields, seen);
    this.#own = [...this.#own, index];
  }

  /**
   * Undoes this tab's latest decision, and returns the id of its item.
   * @param {string} reviewer
   */
  async undo(reviewer) {
    await this.refresh();
    const own = this.#own;
    const last = this.entries[own.pop() ?? -1];
    if (!last) throw new Error('This tab has no decision to undo.');
    this.#own = own;
    const { group } = last;
    if (this.latest(group) !== last)
      throw new Error('Your latest decision has since been changed in another tab, so it is not undone.');
    const { concepts, labels, prediction } = this.#stacks.get(group)?.at(-2) ?? {};
    const restored = { concepts, labels, prediction };
    await this.#append({ ...restored, group, reviewer, decision: 'undone' }, this.revision(group));
    return group;
  }
}
