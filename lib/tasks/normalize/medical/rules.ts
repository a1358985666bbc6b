// What the `medical` model checks after ranking: drugs, phrases that name two things, and broader answers.
import { forEachPaced } from '../../../io/pace.js';
import type { Catalog } from '../catalog.js';
import type { DecidedPhrase, Decision, Policy } from '../predict/decide.js';
import { preferBroader } from './broader.js';
import { decideDrug, drugQueryOf, keepNamedDrug } from './drugs.js';
import { decideList, listItemsOf } from './lists.js';

/** Ranking a phrase's parts costs as much as ranking the phrase, and a whole post is for `annotate`. */
const MAX_SPLIT_LENGTH = 200;

export async function applyMedicalRules(
  phrases: DecidedPhrase[],
  catalog: Catalog,
  decideParts: (parts: { text: string; policy: Policy }[]) => Promise<DecidedPhrase[]>,
): Promise<Decision[]> {
  const plans: { drug?: string; items: string[][] }[] = [];
  await forEachPaced(phrases, (phrase) => {
    const splits = phrase.decision.byModel && !phrase.policy.isSpan && phrase.text.length <= MAX_SPLIT_LENGTH;
    plans.push(
      splits ? { drug: drugQueryOf(phrase, catalog), items: listItemsOf(phrase, catalog) } : { items: [] },
    );
  });
  const parts = await decideParts(
    plans.flatMap(({ drug, items }, index) =>
      [...(drug ? [drug] : []), ...items.flat()].map((text) => ({ text, policy: phrases[index].policy })),
    ),
  );

  const decisions: Decision[] = [];
  let next = 0;
  await forEachPaced(phrases, (phrase, index) => {
    const bare = plans[index].drug ? parts[next++] : phrase;
    const items = plans[index].items.map((readings) => readings.map(() => parts[next++]));
    if (phrase.policy.isSpan) decisions.push(keepNamedDrug(phrase, catalog));
    else if (!phrase.decision.byModel) decisions.push(phrase.decision);
    else
      decisions.push(
        decideList(phrase, items, catalog) ??
          decideDrug(phrase, bare, catalog) ??
          preferBroader(phrase, catalog),
      );
  });
  return decisions;
}
