// What counts as a body system in each terminology that has a hierarchy. MedDRA's are its SOCs, which are levels.
import type { Terminology } from '../terminology.js';

/** HPO's systems are the children of Phenotypic abnormality. */
const HPO_ROOT = 'HP:0000118';

/** Mondo's systems, each with the HPO system that stands for it in a terminology that has both. */
const MONDO_SYSTEMS: Record<string, string | null> = {
  'MONDO:0002022': 'HP:0000478', // orbital region
  'MONDO:0002025': 'HP:0000707', // psychiatric
  'MONDO:0002051': 'HP:0001574', // integumentary
  'MONDO:0002081': 'HP:0033127', // musculoskeletal
  'MONDO:0002118': 'HP:0000119', // urinary
  'MONDO:0002409': 'HP:0000598', // auditory
  'MONDO:0002657': 'HP:0000769', // breast
  'MONDO:0003900': 'HP:0033127', // connective tissue
  'MONDO:0004335': 'HP:0025031', // digestive
  'MONDO:0004995': 'HP:0001626', // cardiovascular
  'MONDO:0005039': 'HP:0000119', // reproductive
  'MONDO:0005046': 'HP:0002715', // immune
  'MONDO:0005066': 'HP:0001939', // metabolic
  'MONDO:0005071': 'HP:0000707', // nervous
  'MONDO:0005087': 'HP:0002086', // respiratory
  'MONDO:0005137': 'HP:0001939', // nutritional
  'MONDO:0005151': 'HP:0000818', // endocrine
  'MONDO:0005550': null, // infectious
  'MONDO:0005570': 'HP:0001871', // haematologic
  'MONDO:0006858': 'HP:0000152', // mouth
  'MONDO:0024458': 'HP:0000478', // visual
  'MONDO:0024623': 'HP:0000152', // ear, nose and throat
  'MONDO:0029000': null, // poisoning
  'MONDO:0045024': 'HP:0002664', // tumours
  'MONDO:0700003': 'HP:0001197', // obstetric
};

/** SNOMED CT's top level puts every finding under one concept, so these broad findings and disorders serve instead. */
const SNOMED_SYSTEMS = [
  '40733004', // infectious
  '75934005', // metabolic
  '102957003', // neurological
  '106028002', // musculoskeletal
  '106048009', // respiratory
  '106063007', // cardiovascular
  '118235002', // eye and vision
  '118236001', // ear and hearing
  '118238000', // urogenital
  '118940003', // disorders of the nervous system
  '362969004', // endocrine
  '384821006', // mental state and behaviour
  '386617003', // digestive
  '399981008', // tumours
  '414022008', // blood
  '414029004', // immune
  '415531008', // skin and mucosa
];

/** By the id of each body system that the terminology has, the id that is reported for it. */
export function bodySystems(terminology: Terminology): Map<string, string> {
  const hpo = terminology.concepts.filter(({ parents }) => parents?.includes(HPO_ROOT)).map(({ id }) => id);
  const systems = new Map(hpo.map((id) => [id, id]));
  const isSnomed = /snomed\.info\/sct/.test(terminology.info.system ?? '');
  for (const listed of [...Object.keys(MONDO_SYSTEMS), ...(isSnomed ? SNOMED_SYSTEMS : [])]) {
    const id = terminology.get(listed)?.id;
    if (id && !systems.has(id)) systems.set(id, hpo.find((one) => one === MONDO_SYSTEMS[listed]) ?? id);
  }
  return systems;
}
