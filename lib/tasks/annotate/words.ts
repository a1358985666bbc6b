// English word lists that decide where a mention may start and end. Words are spelt as in `Token.word`.

export function wordSet(words: string): ReadonlySet<string> {
  return new Set(words.trim().split(/\s+/));
}

export const CONJUNCTIONS = wordSet('and or nor & / , + plus');

/** A mention may start with one of these only if it names an absence, as "no energy" does. */
export const NEGATORS =
  wordSet(`no not never without zero neither dont doesnt didnt isnt wasnt arent werent aint
  havent hasnt hadnt`);

/** Negations that may start a mention: "can't sleep". */
export const INABILITY = wordSet('cant cannot couldnt unable wont');

/** Bodily functions, whose absence is a complaint. On its own, such a word is not a mention. */
export const BODY_FUNCTIONS =
  wordSet(`appetite energy strength stamina sleep sleeping slept hunger hungry eat eating feeling
  sensation motivation interest libido sex drive taste smell balance concentration concentrate focus memory mood period
  periods breath breathe breathing hear hearing vision sight eyesight voice weight swallow swallowing pee wee poo urine
  bowel bowels movement movements erection erections orgasm pressure sugar blood heart rate pulse cholesterol`);

/** Parts of the body. On its own, such a word is not a mention. */
export const BODY_PARTS =
  wordSet(`head face eye eyes ear ears nose mouth lip lips tongue tooth teeth gum gums jaw throat neck shoulder
  shoulders arm arms elbow elbows wrist wrists hand hands finger fingers nail nails chest breast breasts back spine stomach tummy
  belly abdomen gut hip hips pelvis groin leg legs thigh thighs knee knees calf calves ankle ankles foot feet toe toes heel skin
  hair scalp muscle muscles joint joints bone bones tendon vein veins lung lungs liver kidney kidneys bladder brain thyroid
  prostate sinus sinuses left right lower upper`);

/** A paraphrase never contains one of these words. */
export const CLAUSE_BREAKS =
  wordSet(`but because although though however so then which who whom whose that while whereas unless if
  whether since until except yet also just only either both`);

/** A paraphrase may contain these words, but may not start or end with one. */
export const STOP_WORDS =
  wordSet(`a an the this these those some any my your his her our their its it i im ive id me we weve you he she
  they him them us is am are was were be been being has have had having get gets got getting do does did done will would can could
  may might should shall must of in on at to for with from by about as into after before during when where why how what than there
  here very really quite too still now again bit little lot more most much such even ever already all each every one two three
  today yesterday tonight week weeks month months year years day days ago make makes made give gives gave given cause causes caused
  keep keeps kept started start says said think thinks patient reports complains presents denies history known possible possibly
  probably maybe perhaps suspected used like other theres shes hes theyre youre thats awful terrible horrible constant bad`);

/** These end a mention only as part of a verb: "throwing up". */
export const PARTICLES = wordSet('up out off down over away');

/** After a bodily function or a part of the body, these words say that all is well. */
export const WELL = wordSet(
  'fine good great normal ok okay well better perfect steady stable sharp clear healthy improved improving back',
);

/** Stop words that may still end a mention: "feel awful". */
export const UNWELL = wordSet('awful terrible horrible bad');
