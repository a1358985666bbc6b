import { forEachPaced } from '../../../io/pace.js';
import { respell } from '../medical/respelling.js';
import { applyMedicalRules } from '../medical/rules.js';
import type { RankedCandidates } from './confidence.js';
import {
  type DecidedPhrase,
  type Decision,
  type DecisionContext,
  decide,
  type RankedPhrase,
} from './decide.js';
import type { RankingEngine } from './ranker.js';

/** Decides a batch of ranked phrases. The `medical` model may `rank` parts and respellings of them too. */
export async function decideAll(
  phrases: RankedPhrase[],
  context: DecisionContext,
  engine: RankingEngine,
  rank: (texts: string[]) => Promise<RankedCandidates[]>,
): Promise<Decision[]> {
  const isMedical = context.kind.profile === 'medical-model';
  const rankAny = async (texts: string[]) => (texts.length > 0 ? rank(texts) : []);
  async function decideEach(some: RankedPhrase[]): Promise<DecidedPhrase[]> {
    const decided: DecidedPhrase[] = [];
    await forEachPaced(isMedical ? await respell(some, context.catalog, engine, rankAny) : some, (phrase) =>
      decided.push({ ...phrase, decision: decide(phrase.text, phrase.ranked, context, phrase.policy) }),
    );
    return decided;
  }
  async function decideParts(parts: Omit<RankedPhrase, 'ranked'>[]): Promise<DecidedPhrase[]> {
    const ranked = await rankAny(parts.map(({ text }) => text));
    return decideEach(parts.map((part, index) => ({ ...part, ranked: ranked[index] })));
  }
  const decided = await decideEach(phrases);
  if (!isMedical) return decided.map(({ decision }) => decision);
  return applyMedicalRules(decided, context.catalog, decideParts);
}
