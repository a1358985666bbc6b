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
  `symptom text, symptom description, narrative, case narrative, event description, full text, tweet text, post text,
   review text`,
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

/** The vague names that a form often has beside its main question. */
export const [REMARK_NAMES] = ranked('comment, comments, note, notes');

/** FAERS's columns of report ids, and of text: reactions, indications and drugs. */
export const [FAERS_ID_NAMES, FAERS_TEXT_NAMES] = ranked('primaryid, isr', 'pt, indi pt, drugname');

const SYMPTOMS = '(symptom|complaint|reaction|side effect|adverse event|narrative|verbatim)s?';
const SYMPTOM_HEADERS = [
  `^((?!other |no )\\w+ )?${SYMPTOMS}( (text|description|details))?$`,
  `^(description|details) of .*\\b${SYMPTOMS}$`,
  `^(please )?(describe|list|tell|what|which)\\b(?! (drug|medic|date|time|day)).*\\b${SYMPTOMS}\\b`,
  '^(please )?((describe|tell us) )?what happened',
].map((pattern) => new RegExp(pattern));

function wordsOf(header: string): string[] {
  const spaced = header.slice(0, 200).replace(/(?<=\p{Ll})(?=\p{Lu})/gu, ' ');
  return spaced.toLowerCase().match(/\p{L}+/gu) ?? [];
}

/** Whether a header asks for symptoms in its own words, as `Main symptom` does and `Symptom onset` does not. */
export function describesSymptoms(header: string): boolean {
  const words = wordsOf(header).join(' ');
  return SYMPTOM_HEADERS.some((pattern) => pattern.test(words));
}

/** Whether a header is a form's question, rather than a name. */
export function isQuestion(header: string): boolean {
  return header.trimEnd().endsWith('?') || /^(please|describe|tell)$/.test(wordsOf(header)[0] ?? '');
}
