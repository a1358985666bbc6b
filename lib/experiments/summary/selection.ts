import type { CodedMention } from './coded-mention.js';
import type { Dimension } from './dimensions.js';
import type { Attribute, Reason } from './types.js';

/** Returns the function that says why a mention is left out of a count by these dimensions, if it is. */
export function selectionFor(dimensions: Dimension[], leaveOut: Attribute[]) {
  const has = (name: string) => dimensions.some((one) => one.of !== 'post' && one.name === name);
  const ofMentions = dimensions.filter(({ of }) => of === 'mention');
  const codes = ofMentions.filter(({ isCode }) => isCode);
  const countsDrugs = has('drug') && ofMentions.every(({ name }) => name === 'dose');
  const needsDrug = has('drug') && !countsDrugs;
  // Under a drug, its indications would pass for its side effects, unless the role tells them apart.
  const needsReaction = has('reaction') || (needsDrug && !has('role'));
  const bothKinds = has('kind') && !has('drug') && !has('reaction');
  const needsOnlyTerm = codes.length > 0 && codes.every(({ name }) => name === 'pt' || name === 'ancestor');

  return (mention: CodedMention): Reason | undefined => {
    if (mention.flag('unsupported_language')) return 'unread';
    const attribute = leaveOut.find((one) => mention.has(one));
    if (attribute) return attribute;
    if (!bothKinds && mention.isDrug !== countsDrugs) return countsDrugs ? 'finding' : 'drug';
    if (needsReaction && mention.table.added.has('role') && mention.word('role') !== 'reaction')
      return 'notReaction';
    if (needsDrug && mention.drugs.length === 0) return 'noDrug';
    if (mention.codes('concept').length > 0 || (needsOnlyTerm && mention.codes('pt').length > 0))
      return undefined;
    return mention.word('status') === 'unsure' ? 'unsure' : 'noConcept';
  };
}
