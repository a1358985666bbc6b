// Mentions in words, for the terminal and the HTML page.
import type { Concept } from '../shared/prediction.js';
import type { Mention } from './types.js';

export const UNREAD = 'not read: this is not English';
export const NOT_TRIAGE = 'This is no triage tool: a text that is not watched may still be urgent.';

/** The drugs that a finding is tied to. `all` is the text's mentions. */
export function drugsOf({ drugs = [] }: Mention, all: Mention[]): Mention[] {
  return drugs.map((index) => all[index]);
}

/** A mention's concept, or else its own words. */
export function nameOf({ concept, expanded, text }: Mention): string {
  return concept?.name ?? expanded ?? text;
}

/** The concept that a mention has or may have. The candidates of one that matches nothing would only mislead. */
export function likeliestConcept({ status, concept, candidates }: Mention): Concept | undefined {
  return concept ?? (status === 'no-match' ? undefined : candidates.at(0)?.concept);
}

function describeRole(mention: Mention, all: Mention[]): string | null | undefined {
  const { role } = mention;
  const names = [...new Set(drugsOf(mention, all).map(nameOf))].join(' and ');
  return role && names ? `${role} ${role === 'reaction' ? 'to' : 'for'} ${names}` : role;
}

/** Lists what the text says of a mention, such as `negated, family` or `present, severe, reaction to Aspirin`. */
export function describeAttributes(mention: Mention, all: Mention[]): string {
  const { kind, type, negated, uncertain, hypothetical, historical, subject, severity, outcome, dose } =
    mention;
  const status = [
    kind === 'drug' && 'drug',
    negated && 'negated',
    hypothetical ? 'hypothetical' : uncertain && 'uncertain',
    historical && 'historical',
    subject !== 'patient' && subject,
  ].filter(Boolean);
  const details = [severity, describeRole(mention, all), outcome, dose, type && `tagged ${type}`];
  return [mention.watched && 'WATCHED', status.join(', ') || 'present', ...details]
    .filter(Boolean)
    .join(', ');
}
