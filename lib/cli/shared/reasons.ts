import type { Prediction } from '../../index.js';

/** What decided a prediction, as in `nearest example labels.csv:12` or `name "Vertigo"`. */
export function reasonText({ why }: Pick<Prediction, 'why'>): string {
  if (!why) return '';
  const { by, example, text } = why;
  return [by.replace('-', ' '), example, text && `"${text}"`].filter(Boolean).join(' ');
}
