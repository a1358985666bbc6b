// The second step of ranking: scoring the candidates that concept-index.ts found.

import type { Ranking, ScoringSpec } from './addon.js';
import type { Search } from './concept-index.js';
import type { Readout } from './encoder.js';
import { FEATURES, type Features, featuresAt } from './features.js';

/** A concept that was ranked for a phrase. */
export interface Match {
  concept: number;
  /** Its share of the softmax over all the candidates. */
  probability: number;
  /** The fingerprint of its name or example that came closest. */
  key?: number;
  features: Features;
  /** What the index adds to the concept's score, if it has priors. */
  prior?: number;
}

export interface ScoredCandidates {
  /** The best first. */
  matches: Match[];
  /** The best similarity among the texts that are known to be no concept. */
  background: number;
}

/** Scores each candidate by a weighted sum of its features, takes a softmax over them all, and keeps the best. */
export class Scorer {
  constructor(private readonly scoring: ScoringSpec) {}

  /** The search and the scoring run in the same native call, so the candidates are never copied into JavaScript. */
  rank({ spec, rowKeys, priors }: Search): Readout<ScoredCandidates[]> {
    const { count } = this.scoring;
    const decode = ({ concepts, probabilities, rows, features, background }: Ranking) =>
      Array.from(background, (similarity, phrase) => {
        const matches: Match[] = [];
        for (let place = phrase * count; matches.length < count && concepts[place] >= 0; place++) {
          matches.push({
            concept: concepts[place],
            probability: probabilities[place],
            key: rows[place] < 0 ? undefined : rowKeys[rows[place]],
            features: featuresAt(features, place * FEATURES.length),
            prior: priors?.[concepts[place]],
          });
        }
        return { matches, background: similarity };
      });
    return { spec: { search: spec, scoring: this.scoring }, decode };
  }
}

export function softmax(scores: number[]): number[] {
  const best = Math.max(...scores);
  const odds = scores.map((score) => Math.exp(score - best));
  const total = odds.reduce((sum, value) => sum + value);
  return odds.map((value) => value / total);
}

/** The softmax over `matches` alone, under other weights than those that ranked them. */
export function rescore(matches: Match[], weights: Features): number[] {
  return softmax(
    matches.map(({ features, prior = 0 }) =>
      FEATURES.reduce((sum, name) => sum + weights[name] * features[name], prior),
    ),
  );
}
