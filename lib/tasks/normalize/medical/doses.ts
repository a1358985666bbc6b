// What people write beside a drug's name, and what is left without it.

const NUMBER = String.raw`\d+(?:[.,/-]\d+)*`;
const UNIT = String.raw`(?:mgs?|mcg|µg|ug|g|grams?|milligrams?|micrograms?|ml|iu|units?|meq|%)(?:\s?/\s?\d*\s?[a-z]{1,4})?`;
const FORMS = `tabs? tablets? caps? capsules? caplets? pills? cream gel ointment lotion patch patches spray drops
  inhaler puffer puffs? nebs? nebuli[sz]er injections? injectable shots? jabs? pens? infusion drip syrup liquid solution
  suspension suppository suppositories lozenges? powder sachets? chewables? gumm(?:y|ies) oral topical nasal sublingual
  transdermal iv im sc subq po odt xr xl er sr cr ir dr la ec mr (?:extended|modified|slow|delayed|immediate).release
  (?:extra|maximum).strength forte generic otc`;
const SALTS = `hcl hydrochloride hydrobromide sodium potassium calcium magnesium sul(?:f|ph)ate succinate tartrate
  maleate mesylate bes[iy]late fumarate citrate acetate phosphate oxalate propionate carbonate bromide`;
const TIMING = `once twice times x daily nightly weekly monthly day week nights? mornings? bedtime hourly hours? hrs?
  qd od bd bid tds tid qds qid qhs qam prn nocte mane q\\d+h \\d+x x\\d+ needed required`;
const FILLERS = `a an the my of on at in as per every each one two three four half low high doses? taking take takes
  took started prescribed using`;

const anyOf = (...lists: string[]) => lists.join(' ').split(/\s+/).join('|');
const DOSE = new RegExp(`${NUMBER}\\s?${UNIT}(?![a-z])`, 'giu');
const FORM = new RegExp(`\\b(?:${anyOf(FORMS)})\\b`, 'i');
const BESIDE_A_DRUG = new RegExp(
  `(?<![\\w-])(?:${anyOf(FORMS, TIMING, FILLERS)}|${NUMBER})(?![\\w-])|[()[\\],®™]`,
  'gi',
);
const SALT = new RegExp(`(?<=\\S)\\s+(?:${anyOf(SALTS)})\\b`, 'gi');

/** Whether the phrase gives a dose or a form, and so is about a medicine. */
export function hasDoseOrForm(text: string): boolean {
  return text.search(DOSE) >= 0 || FORM.test(text);
}

/** The phrase without doses, forms, salts and timing: "lipitor" from "Lipitor 20mg tablets, once a day". */
export function withoutDose(text: string): string {
  return text.replace(DOSE, ' ').replace(BESIDE_A_DRUG, ' ').replace(/\s+/g, ' ').replace(SALT, '').trim();
}
