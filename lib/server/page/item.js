/** @import { DecisionLog } from './log.js' */
/** @import { Change, Concept, Prediction, Verdict } from './types.js' */

/** What one decision is about: the rows that share a phrase, or one mention. */
export class Item {
  /** @type {number[]} Its rows in the table. A mention has one, which is its post. */
  rows = [];
  /** How many reports it stands for. */
  count = 0;
  watched = false;
  /** Whether a person is to decide it, however sure the model is. */
  needsLabel = false;

  /**
   * @param {DecisionLog} log
   * @param {string} id
   * @param {Prediction} answer The model's, when the job was coded.
   */
  constructor(log, id, answer) {
    this.log = log;
    this.id = id;
    this.answer = answer;
  }

  /** The log's entry that is in force. */
  get entry() {
    return this.log.latest(this.id);
  }

  get prediction() {
    return this.entry?.prediction ?? this.answer;
  }

  get text() {
    return this.prediction.text;
  }

  /** The codes that it has now: a person's, or else the model's. */
  get concepts() {
    return this.entry?.concepts ?? (this.prediction.concept ? [this.prediction.concept] : []);
  }

  get status() {
    if (this.entry?.removed) return 'removed';
    return this.entry?.concepts ? 'reviewed' : this.prediction.status;
  }

  /** Why it still waits for a person, if it does. */
  get waiting() {
    const { status } = this;
    if (status === 'reviewed' || status === 'removed') return undefined;
    if (this.watched) return 'watched';
    if (status === 'unsure' || status === 'no-match') return status;
    return this.needsLabel ? 'to confirm' : undefined;
  }

  /** Its codes' names, or the model's guess with a question mark. */
  get summary() {
    const { status, concepts, prediction } = this;
    if (concepts.length > 0) return concepts.map(({ name }) => name).join(' + ');
    if (status === 'reviewed') return 'no concept';
    if (prediction.unsupportedLanguage) return 'unreadable language';
    return status === 'unsure' && prediction.candidates[0]
      ? `${prediction.candidates[0].concept.name}?`
      : '–';
  }

  /**
   * What has been decided so far, for the next decision to build on.
   * @returns {Verdict}
   */
  get verdict() {
    const { concepts, labels, prediction } = this.entry ?? {};
    return { concepts, labels, prediction };
  }

  /**
   * @param {Concept[]} concepts
   * @returns {Change}
   */
  coded(concepts) {
    const { status, candidates } = this.prediction;
    const isSuggested = status !== 'no-match' && concepts.every(({ id }) => id === candidates[0]?.concept.id);
    const decision = concepts.length === 0 ? 'none' : isSuggested ? 'accepted' : 'changed';
    return { ...this.verdict, concepts, decision };
  }
}
