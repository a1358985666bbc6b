import { forEachPaced } from '../../../io/pace.js';
import { fingerprint } from '../../../tokenizer/keys.js';
import { areForeign } from '../../shared/language.js';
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
import { findExact } from './exact.js';
import type { RankingEngine } from './ranker.js';

const UNREAD: Decision = { status: 'unsure', choices: [], byModel: false, unsupportedLanguage: true };

/** The phrases that a model for English could only guess at. What it was taught holds in any language. */
async function findForeign(
  phrases: DecidedPhrase[],
  { exact, catalog }: DecisionContext,
  { isEnglishOnly, knowsWord, hasSeen }: RankingEngine,
): Promise<Set<DecidedPhrase>> {
  if (!isEnglishOnly || !knowsWord) return new Set();
  const guessed = phrases.filter(({ decision, policy }) => decision.byModel && !policy.isInText);
  const flags = await areForeign(
    guessed.map(({ text }) => text),
    knowsWord,
  );
  const wasTaught = (text: string) => {
    const key = fingerprint(text);
    return hasSeen?.(key) || findExact(text, key, exact, catalog, true) !== undefined;
  };
  return new Set(guessed.filter(({ text }, index) => flags[index] && !wasTaught(text)));
}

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
  const decisions = isMedical
    ? await applyMedicalRules(decided, context.catalog, decideParts)
    : decided.map(({ decision }) => decision);
  const foreign = await findForeign(decided, context, engine);
  return decisions.map((decision, index) => (foreign.has(decided[index]) ? UNREAD : decision));
}
