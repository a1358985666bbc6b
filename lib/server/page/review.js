import { upgradeEntry } from './legacy.js';
import { DecisionLog } from './log.js';
import { addAnswers } from './store.js';

/** @import { Item } from './item.js' */
/** @import { Answer, Imported, Job } from './types.js' */

/** What tables and posts have in common: a stored job, the model's answers, and the decisions on them. */
export class Review {
  /** @type {Item[]} In the order for review. It is empty until the job is coded and loaded. */
  items = [];
  /** @type {Map<string, Item>} */
  byId = new Map();
  /** @type {Map<string, Answer>} By text. */
  answers = new Map();

  /**
   * @param {number} id
   * @param {Job} job
   * @param {Answer[]} answers
   */
  constructor(id, job, answers) {
    this.id = id;
    this.job = job;
    this.log = new DecisionLog(id, (entry) => upgradeEntry(entry, job));
    this.#learn(answers);
  }

  /** @param {Answer[]} answers The first for a text stays, as decisions may rest on it. */
  #learn(answers) {
    for (const one of answers) if (!this.answers.has(one.text)) this.answers.set(one.text, one);
  }

  /**
   * Has the model answer the texts that it has yet to see, and yields how many are left before each request.
   * @param {(texts: string[]) => Promise<Answer[]>} request
   * @param {{ texts: number, characters: number }} part The size of a request, which is all that a reload repeats.
   */
  async *codeWith(request, part) {
    const uncoded = [...new Set(this.job.phrases)].filter((text) => !this.answers.has(text));
    for (const left = uncoded; left.length > 0; ) {
      yield left.length;
      let [count, characters] = [0, 0];
      while (count < Math.min(left.length, part.texts) && characters < part.characters)
        characters += left[count++].length;
      const answers = await request(left.splice(0, count));
      await addAnswers(this.id, answers);
      this.#learn(answers);
    }
  }

  /**
   * Puts a decision that came with the file into force.
   * @param {string} group
   * @param {Imported | undefined} imported
   */
  adopt(group, imported) {
    if (imported) this.log.apply({ ...imported, group, time: this.job.created, decision: 'imported' });
  }

  /** The indices of the columns other than the text's. */
  get otherColumns() {
    return [...this.job.columns.keys()].filter((column) => column !== this.job.textColumn);
  }
}
