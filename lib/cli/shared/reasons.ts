import type { Mention } from '../../index.js';

function mentionReasons({ span, attributes, cues = {} }: NonNullable<Mention['decidedBy']>): string[] {
  if (attributes === 'annotator')
    return span === attributes
      ? ['read by the annotator']
      : [`found by the ${span}`, 'read by the annotator'];
  return [
    `found by the ${span}`,
    ...Object.entries(cues).map(([attribute, cue]) => `${attribute} by "${cue}"`),
  ];
}

/** What decided a prediction or a mention, as in `nearest example labels.csv:12` or `name "Vertigo"`. */
export function reasonText({ why, decidedBy }: Pick<Mention, 'why' | 'decidedBy'>): string {
  const code = [why?.by.replace('-', ' '), why?.example, why?.text && `"${why.text}"`]
    .filter(Boolean)
    .join(' ');
  return [code, ...(decidedBy ? mentionReasons(decidedBy) : [])].filter(Boolean).join('; ');
}
