import { ask } from './api.js';
import { addEntry, addPredictions, readJob, readLog } from './store.js';

/** @import { Concept, Entry, Group, Job, Prediction } from './types.js' */

/** How much of a table is sent in one request. A reload of the page repeats at most this much. */
const PART = { phrases: 500, characters: 200_000 };
const ORDER = ['unsure', 'no-match', 'predicted', 'exact'];

/** One job: its phrases in groups, and the decisions on them. */
export class Review {
  /** @type {Group[]} The unsure ones first, and among equals the most frequent. */
  groups = [];
  /** @type {Entry[]} */
  log = [];
  /** @type {Map<string, Prediction>} */
  #predictions = new Map();
  /** @type {Map<string, Group>} */
  #byId = new Map();

  /**
   * @param {number} id
   * @param {Job} job
   */
  constructor(id, job) {
    this.id = id;
    this.job = job;
  }

  /** @param {number} id */
  static async open(id) {
    const { content, predictions } = await readJob(id);
    const review = new Review(id, content);
    review.#learn(predictions);
    await review.refresh();
    return review;
  }

  /** @param {Prediction[]} predictions The first for a phrase stays, as decisions may rest on it. */
  #learn(predictions) {
    for (const one of predictions) if (!this.#predictions.has(one.text)) this.#predictions.set(one.text, one);
  }

  /** The distinct phrases that the model has yet to see. */
  uncoded() {
    return [...new Set(this.job.phrases)].filter((phrase) => !this.#predictions.has(phrase));
  }

  /** Requests predictions for the uncoded phrases, and yields how many are left after each request. */
  async *code() {
    for (const left = this.uncoded(); left.length > 0; ) {
      yield left.length;
      let [count, characters] = [0, 0];
      while (count < Math.min(left.length, PART.phrases) && characters < PART.characters)
        characters += left[count++].length;
      /** @type {Prediction[]} */
      const predictions = await ask('predict', { text: left.splice(0, count) });
      await addPredictions(this.id, predictions);
      this.#learn(predictions);
    }
    await this.refresh();
  }

  /**
   * Spellings that the model answered alike are one group. Others stay apart, so that no answer hides behind another.
   * @param {number} row
   */
  at(row) {
    const prediction = this.#predictions.get(this.job.phrases[row]);
    const id = JSON.stringify([this.job.keys[row], prediction?.concept?.id]);
    return { id, prediction, group: this.#byId.get(id) };
  }

  /** Rereads the decision log, which another tab may have added to. */
  async refresh() {
    const log = await readLog(this.id);
    this.#byId = new Map();
    for (const row of this.uncoded().length > 0 ? [] : this.job.phrases.keys()) {
      const { id, prediction, group } = this.at(row);
      if (group) {
        group.rows++;
        if (prediction?.status === 'unsure' && group.prediction.status !== 'unsure')
          group.prediction = prediction;
      } else if (prediction && prediction.status !== 'empty')
        this.#byId.set(id, { id, prediction, rows: 1, decisions: [] });
    }
    /** @param {Group} group */
    const rank = ({ prediction }) => ORDER.indexOf(prediction.status);
    this.groups = [...this.#byId.values()].sort((a, b) => rank(a) - rank(b) || b.rows - a.rows);
    this.log = [];
    for (const entry of log) this.#apply(entry);
  }

  /** @param {string} id */
  group(id) {
    return this.#byId.get(id);
  }

  /** @param {Entry} entry */
  #apply(entry) {
    this.log.push(entry);
    const decisions = this.group(entry.group)?.decisions;
    if (entry.decision === 'undone') decisions?.pop();
    else decisions?.push(entry);
  }

  /**
   * A decision counts only once it is stored.
   * @param {Omit<Entry, 'job' | 'time'>} fields
   */
  async #record(fields) {
    const entry = { job: this.id, time: new Date().toISOString(), ...fields };
    await addEntry(entry);
    this.#apply(entry);
  }

  /**
   * @param {Group} group
   * @param {Concept | null} concept
   * @param {string} reviewer
   */
  decide({ id, prediction }, concept, reviewer) {
    const suggested =
      prediction.status !== 'no-match' && prediction.candidates[0]?.concept.id === concept?.id;
    const decision = concept ? (suggested ? 'accepted' : 'changed') : 'none';
    return this.#record({ group: id, reviewer, decision, concept });
  }

  /**
   * Undoes the latest decision that is still in force, and returns its group.
   * @param {string} reviewer
   */
  async undo(reviewer) {
    const last = this.log.findLast((entry) => this.group(entry.group)?.decisions.at(-1) === entry);
    if (!last) return undefined;
    const concept = this.group(last.group)?.decisions.at(-2)?.concept ?? null;
    await this.#record({ group: last.group, reviewer, decision: 'undone', concept });
    return this.group(last.group);
  }
}

/** @param {Group} group */
export function isOpen({ prediction, decisions }) {
  return prediction.status === 'unsure' && decisions.length === 0;
}
