// The fields for a mention's attributes. Each field's `name` is that of its label.
import { byId, make } from './dom.js';
import { MentionItem } from './mention-item.js';
import { PostReview } from './post-review.js';

/** @import { Desk, Labels } from './types.js' */

const form = byId('mention', 'fieldset');

/**
 * @param {MentionItem} drug
 * @param {Labels} labels
 */
function drugField(drug, { drugs }) {
  const checked = drugs?.includes(drug.id) ?? false;
  const box = Object.assign(make('input', ''), { type: 'checkbox', name: 'drugs', value: drug.id, checked });
  return make('label', '', box, ` ${drug.text}`);
}

/** @param {Desk} desk */
export function drawMentionForm({ review, item }) {
  form.hidden = !(item instanceof MentionItem);
  if (!(item instanceof MentionItem && review instanceof PostReview)) return;
  const { labels } = item;
  /** @type {Record<string, unknown>} */
  const values = { kind: 'finding', subject: 'patient', ...labels };
  for (const field of form.elements) {
    if (field instanceof HTMLInputElement && field.type === 'checkbox')
      field.checked = values[field.name] === true;
    else if (field instanceof HTMLInputElement || field instanceof HTMLSelectElement)
      field.value = String(values[field.name] ?? '');
  }
  form.dataset.kind = String(values.kind);
  const drugs = review.mentions[item.rows[0]].filter(
    (other) => labels.role && other.labels.kind === 'drug' && other.status !== 'removed',
  );
  byId('drugs').replaceChildren(
    drugs.length > 0 ? 'Drugs' : '',
    ...drugs.map((drug) => drugField(drug, labels)),
  );
  byId('remove-label').textContent = item.status === 'removed' ? 'Restore' : 'Remove';
}

/**
 * Reads a field at once, and returns what that changes in the labels that the mention has when its turn comes.
 * @param {HTMLInputElement | HTMLSelectElement} field
 * @returns {(labels: Labels) => Partial<Labels>}
 */
export function changesOf(field) {
  const { name, value } = field;
  if (field instanceof HTMLSelectElement) return () => ({ [name]: value || null });
  const { type, checked } = field;
  if (name !== 'drugs') return () => ({ [name]: type === 'checkbox' ? checked : value.trim() });
  return ({ drugs = [] }) => ({
    drugs: [...drugs.filter((id) => id !== value), ...(checked ? [value] : [])],
  });
}
