// SNOMED CT's language reference sets, which say what a dialect calls each concept.

const US_ENGLISH = '900000000000509007';
const GB_ENGLISH = '900000000000508004';
const NHS_ENGLISH = ['999001261000000100', '999000691000001104', GB_ENGLISH];
const DUTCH = '31000146106';
const BELGIAN_DUTCH = '31000172101';
const COMMON_FRENCH = '21000241105';

/** Each dialect's sets, in order of preference. A national set may list only the terms in which it differs. */
const DIALECTS = new Map([
  ['en', [US_ENGLISH]],
  ['en-gb', NHS_ENGLISH],
  ['en-uk', NHS_ENGLISH],
  ['en-au', ['32570271000036106', GB_ENGLISH]],
  ['en-ca', ['19491000087109', US_ENGLISH]],
  ['en-ie', ['21000220103', GB_ENGLISH]],
  ['en-nz', ['271000210107', GB_ENGLISH]],
  ['da', ['554461000005103']],
  ['et', ['71000181105']],
  ['fr', [COMMON_FRENCH]],
  ['fr-be', ['21000172104', COMMON_FRENCH]],
  ['fr-ca', ['20581000087109', COMMON_FRENCH]],
  ['nl', [DUTCH, BELGIAN_DUTCH]],
  ['nl-be', [BELGIAN_DUTCH, DUTCH]],
  ['no', ['61000202103']],
  ['sv', ['46011000052107']],
]);

export function refsetsOf(language: string): string[] {
  const tag = language.toLowerCase();
  return DIALECTS.get(tag) ?? DIALECTS.get(tag.split('-')[0]) ?? [];
}

/** Every release has both. They hold the same concepts, so the one that was not asked for adds nothing. */
export function isInternationalRefset(refset: string): boolean {
  return refset === US_ENGLISH || refset === GB_ENGLISH;
}
