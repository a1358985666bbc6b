import { Item } from './item.js';

/** @import { DecisionLog } from './log.js' */
/** @import { Change, Labels, Prediction } from './types.js' */

/** One mention in a post. No decision on it reaches another with the same words. */
export class MentionItem extends Item {
  /**
   * @param {DecisionLog} log
   * @param {string} id
   * @param {{ row: number, post: string, prediction: Prediction, labels: Labels }} mention
   */
  constructor(log, id, { row, post, prediction, labels }) {
    super(log, id, prediction);
    this.rows = [row];
    this.count = 1;
    this.post = post;
    this.foundLabels = labels;
  }

  get labels() {
    return this.entry?.labels ?? this.foundLabels;
  }

  /** @override */
  get text() {
    return this.wordsOf(this.labels);
  }

  /** @param {Labels} labels */
  wordsOf({ start, end, expanded }) {
    return expanded ?? this.post.slice(start, end);
  }

  /**
   * @param {Partial<Labels>} changes
   * @returns {Change}
   */
  edited(changes) {
    const labels = { ...this.labels, ...changes };
    if (changes.hypothetical) labels.uncertain = true;
    if (changes.uncertain === false && labels.hypothetical) labels.hypothetical = false;
    if (changes.subject) labels.relative = undefined;
    if (changes.kind === 'finding') labels.dose = undefined;
    if (changes.kind === 'drug') Object.assign(labels, { role: null, severity: null, outcome: null });
    if (!labels.role && (changes.kind || changes.role === null)) labels.drugs = [];
    return { ...this.verdict, labels, decision: 'edited' };
  }

  /**
   * @param {{ start: number, end: number }} span
   * @param {Prediction} prediction For the new words. A code that a person chose stays.
   * @returns {Change}
   */
  moved(span, prediction) {
    return { ...this.edited({ ...span, parts: undefined, expanded: undefined }), prediction };
  }

  /**
   * Removes it, or puts it back.
   * @returns {Change}
   */
  toggled() {
    const removed = this.status !== 'removed';
    return { ...this.verdict, removed, decision: removed ? 'removed' : 'added' };
  }
}

/**
 * Why a mention is not the patient's own, present finding. It is empty for one that is.
 * @param {Labels} labels
 */
export function caveatsOf({ negated, uncertain, hypothetical, historical, subject = 'patient', relative }) {
  return [
    negated && 'denied',
    hypothetical ? 'hypothetical' : uncertain && 'uncertain',
    historical && 'past',
    subject !== 'patient' && (relative ?? (subject === 'family' ? 'a relative' : 'somebody else')),
  ].filter((word) => typeof word === 'string');
}

/** @param {Labels} labels */
export function describeLabels(labels) {
  const { kind, dose, role, severity, outcome } = labels;
  return [...caveatsOf(labels), kind === 'drug' && kind, dose, role, severity, outcome]
    .filter(Boolean)
    .join(', ');
}
