// What corpora call their entity types, attributes and relations, and what each means for a mention.

import type { DraftLabels } from './drafts.js';

export const MENTION_TYPES = ['finding', 'reaction', 'indication', 'drug', 'dose', 'ignore'] as const;
export type MentionType = (typeof MENTION_TYPES)[number];

type Labels = Omit<DraftLabels, 'drugs'>;

/** A name without its case and separators, so that `Sign_symptom` and `SignSymptom` are one. */
export function labelKey(name: string): string {
  return name.toLowerCase().replace(/[^\p{L}\p{N}]/gu, '');
}

function byName<Meaning>(...groups: [names: string, meaning: Meaning][]): Map<string, Meaning> {
  return new Map(groups.flatMap(([names, meaning]) => names.split(/\s+/).map((name) => [name, meaning])));
}

const REACTION = `adr ade ae reaction adversereaction adversedrugreaction adverseevent adversedrugevent adverseeffect
  sideeffect effect`;
const INDICATION = 'indication reason drugindication';

export const ENTITY_TYPES = byName<MentionType>(
  [REACTION, 'reaction'],
  [INDICATION, 'indication'],
  ['drug drugs drugname drugclass brand medication medicationname medicine chemical vaccine', 'drug'],
  ['dose dosage strength', 'dose'],
  [
    `finding clinicalfinding disease disorder diseasedisorder condition diagnosis symptom sign signsymptom signorsymptom
    problem phenotype hpo diseaseorphenotypicfeature specificdisease diseaseclass compositemention entity`,
    'finding',
  ],
);

/** The role that a relation between a finding and a drug gives the finding. A name's final `drug` is left out. */
export const RELATION_ROLES = byName<'reaction' | 'indication'>(
  [`${REACTION} cause causes caused causedby induces induced inducedby cid reactionto`, 'reaction'],
  [`${INDICATION} treat treats treated treatedby treatedwith treatmentfor reasonfor takenfor`, 'indication'],
);

/** The labels for each of an attribute's values. An attribute with no value has the value `true`. */
type Values = Map<string, Labels>;

const [YES, NO] = ['true yes 1', 'false no 0'];
const UNSTATED = 'none unknown unspecified na';

const flag = (
  field: 'negated' | 'uncertain' | 'hypothetical' | 'historical',
  yes: string,
  no: string,
): Values => byName([`${YES} ${yes}`, { [field]: true }], [`${NO} ${no}`, { [field]: false }]);

const NEGATED = 'negated negative neg absent denied';
const AFFIRMED = 'affirmed positive pos present';
const UNCERTAIN = 'uncertain speculated possible probable suspected';

export const ATTRIBUTES = byName<Values>(
  ['negated negation neg absent denied', flag('negated', NEGATED, AFFIRMED)],
  ['polarity', byName([NEGATED, { negated: true }], [AFFIRMED, { negated: false }])],
  [`${UNCERTAIN} uncertainty speculation speculative hedge`, flag('uncertain', UNCERTAIN, 'certain')],
  ['hypothetical conditional', flag('hypothetical', 'hypothetical', 'actual')],
  ['historical history historyof past temporality', flag('historical', 'historical past', 'recent current')],
  [
    'assertion',
    byName(
      [AFFIRMED, { negated: false, uncertain: false }],
      [NEGATED, { negated: true }],
      [UNCERTAIN, { uncertain: true }],
      ['hypothetical conditional', { hypothetical: true }],
      ['historical past', { historical: true }],
      ['family', { subject: 'family' }],
      ['associatedwithsomeoneelse other', { subject: 'other' }],
    ),
  ],
  [
    'subject experiencer',
    byName(
      ['patient self author', { subject: 'patient' }],
      ['family familymember relative', { subject: 'family' }],
      ['other someoneelse', { subject: 'other' }],
    ),
  ],
  ['family familyhistory', byName([YES, { subject: 'family' }], [NO, { subject: 'patient' }])],
  [
    'role',
    byName(
      [REACTION, { role: 'reaction' }],
      [INDICATION, { role: 'indication' }],
      [UNSTATED, { role: null }],
    ),
  ],
  [
    'severity',
    byName(
      ['mild slight low', { severity: 'mild' }],
      ['moderate medium', { severity: 'moderate' }],
      ['severe high lifethreatening', { severity: 'severe' }],
      [UNSTATED, { severity: null }],
    ),
  ],
  [
    'outcome',
    byName(
      ['ongoing persisting notrecovered notresolved', { outcome: 'ongoing' }],
      ['improving improved recovering resolving', { outcome: 'improving' }],
      ['resolved recovered', { outcome: 'resolved' }],
      ['fatal death died', { outcome: 'fatal' }],
      [UNSTATED, { outcome: null }],
    ),
  ],
);
