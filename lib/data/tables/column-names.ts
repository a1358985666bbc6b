import { headerKey } from './header.js';

/** Parses lists of header names, one list per priority. A name in an earlier list wins over one in a later list. */
function ranked(...lines: string[]): string[][] {
  return lines.map((line) => line.split(',').map(headerKey));
}

export const TEXT_NAMES = ranked(
  `text, texts, phrase, phrases, mention, verbatim, verbatim term, verbatim text, reported term, aeterm, mhterm,
   lay phrase, lay term, layperson, free text, raw text, source text, input text, mention text, phrase text,
   patient text, texte, texto, testo, tekst, frase`,
  `symptom, symptoms, complaint, chief complaint, reaction, adverse event, adverse reaction, side effect, input,
   query, utterance, sentence, expression, entity, synonym`,
  'term, description, comment, comments, note, notes, message, response, answer, post, tweet, content, string',
);

export const CONCEPT_NAMES = ranked(
  `concept id, concept ids, concept code, code, codes, cui, cuis, umls cui, sctid, snomed, snomed id, snomed code,
   snomed ct, snomed ct id, snomed ct code, meddra, meddra id, meddra code, llt code, pt code, aelltcd, aeptcd,
   hpo, hpo id, mesh, mesh id, icd, icd code, icd9, icd10, icd10 code, term id, label id, class id`,
  'concept, concepts, label, labels, gold, gold label, target, class',
  'preferred term, pt, llt, aedecod, category, concept name',
  'id',
);

export const NAME_NAMES = ranked(
  `concept name, preferred term, preferred name, pt, pt name, llt, llt name, aedecod, display, fsn, term name,
   term label, label name, class name, snomed term, meddra term, hpo term, hpo name`,
  'concept, label, name, term',
);
