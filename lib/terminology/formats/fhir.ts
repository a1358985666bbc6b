import { z } from 'zod';
import { append } from '../../data/multimap.js';
import { listFirst, truncate } from '../../data/strings.js';
import { dataError } from '../../errors.js';
import { limitError } from '../../io/bounds.js';
import { warn } from '../../io/notices.js';
import { forEachPaced } from '../../io/pace.js';
import { LIMITS } from '../../limits.js';
import { optionError, type TerminologyOptions } from '../options.js';
import type { RetiredConcept, TerminologyConcept, TerminologyInfo } from '../types.js';
import { localName } from './ontology.js';
import { forEachJsonPart, type Reader, validate } from './reader.js';

const HEADER = [
  'resourceType',
  'url',
  'version',
  'name',
  'title',
  'copyright',
  'language',
  'content',
  'supplements',
];
const STANDARD_PROPERTIES = 'http://hl7.org/fhir/concept-properties#';

const text = z.string().nullish();
const coding = z.object({ code: text }).nullish();
const definitionSchema = z.object({ code: z.string(), uri: text });
const propertySchema = z.object({
  code: z.string(),
  valueCode: text,
  valueString: text,
  valueCoding: coding,
  valueBoolean: z.boolean().nullish(),
});
const conceptSchema = z.object({
  code: z.string().trim().min(1),
  display: text,
  designation: z.array(z.object({ language: text, use: coding, value: z.string() })).nullish(),
  property: z.array(propertySchema).nullish(),
  concept: z.array(z.unknown()).nullish(),
});

type FhirConcept = z.output<typeof conceptSchema>;

export const readFhir: Reader = async (file, options) => {
  const { signal } = options;
  const header: Record<string, string | undefined> = {};
  const meanings = new Map<string, string>();
  const found: FhirConcept[] = [];
  const paths = [...HEADER, 'property.*', 'concept.*'].map((path) => `$.${path}`);
  await forEachJsonPart(file, paths, options, (part) => {
    const [key] = part.path;
    if (key === 'concept') found.push(part.as(conceptSchema));
    else if (key === 'property') {
      const { code, uri } = part.as(definitionSchema);
      if (uri?.startsWith(STANDARD_PROPERTIES)) meanings.set(code, localName(uri));
    } else header[String(key)] = part.as(text) ?? undefined;
    if (key === 'resourceType' && header.resourceType !== 'CodeSystem') {
      const cause = `this is a FHIR ${truncate(String(header.resourceType))}. Give a CodeSystem resource.`;
      throw dataError(file.path, undefined, cause);
    }
  });
  const info = infoOf(header, file.path, options);
  const isSupplement = header.content === 'supplement';

  const ownLanguage = header.language ?? 'en';
  const language = options.language ?? ownLanguage;
  const parents = new Map<string, string[]>();
  const concepts: TerminologyConcept[] = [];
  const retired: RetiredConcept[] = [];
  const groups = new Map<string, RetiredConcept & { consider: string[] }>();
  const languages = new Set<string>();
  let translated = !isSupplement && sameLanguage(language, ownLanguage);
  // Nested concepts are appended to `found`, so the loop below visits them too.
  const visit = (concept: FhirConcept) => {
    const id = concept.code;
    for (const [index, value] of (concept.concept ?? []).entries()) {
      const child = validate(conceptSchema, value, { file, path: [id, 'concept', index] });
      append(parents, child.code, id);
      found.push(child);
    }
    const values = propertiesOf(concept, meanings);
    for (const parent of values('parent', 'subsumedBy')) append(parents, id, parent);
    for (const child of values('child')) append(parents, child, id);

    const names = namesOf(concept, language, ownLanguage);
    translated ||= names.length > 0;
    if (concept.display) languages.add(ownLanguage);
    for (const designation of concept.designation ?? []) languages.add(designation.language ?? ownLanguage);
    // A supplement need not name the concepts that it adds to.
    const [name = concept.display || (isSupplement ? '' : id), ...synonyms] = names;
    const inactive =
      values('inactive').includes('true') || values('status').some((s) => /^(retired|inactive)$/i.test(s));
    if (inactive) retired.push({ id, name, replacedBy: values('replacedBy', 'replaced-by') });
    else if (values('notSelectable', 'abstract').includes('true'))
      groups.set(id, { id, name, consider: [], notSelectable: true });
    else concepts.push({ id, name, synonyms });
  };
  await forEachPaced(found, visit, signal);
  if (!translated) {
    const advice =
      isSupplement && languages.size > 0 ? `Choose from ${listFirst(languages, 20)}` : 'Leave it out';
    throw optionError('language', `${file.path} has no names in ${truncate(language)}. ${advice}.`);
  }
  let steps = 0;
  /** A group is no concept, so its members take its parents. */
  const setParents = (concept: TerminologyConcept) => {
    const ancestors = new Set(parents.get(concept.id));
    for (const id of ancestors) {
      const group = groups.get(id);
      if (!group) continue;
      group.consider.push(concept.id);
      for (const parent of parents.get(id) ?? []) ancestors.add(parent);
      steps += parents.get(id)?.length ?? 0;
    }
    if (steps > LIMITS.indirectReplacements)
      throw limitError(
        file.path,
        `it has more than ${LIMITS.indirectReplacements} links through notSelectable concepts. Flatten it`,
      );
    concept.parents = [...ancestors].filter((id) => !groups.has(id));
  };
  await forEachPaced(concepts, setParents, signal);
  return { info, concepts, retired: [...retired, ...groups.values()] };
};

/** A supplement's codes belong to the system that it supplements, and its own `url` must never be in a coding. */
function infoOf(
  {
    title,
    name,
    url,
    version,
    copyright,
    language,
    content,
    supplements,
  }: Record<string, string | undefined>,
  path: string,
  options: TerminologyOptions,
): TerminologyInfo {
  if (content === 'fragment' || content === 'example' || content === 'supplement')
    warn(options, `${path} holds only some of its code system's concepts (content: ${content}).`);
  const common = { name: title ?? name, licence: copyright, language };
  if (content !== 'supplement') return { ...common, system: url, version };
  const [system = options.system, ofVersion] = supplements?.split('|') ?? [];
  if (system) return { ...common, system, version: ofVersion };
  throw dataError(
    path,
    undefined,
    'this supplement does not say which code system it supplements. Give that system.',
  );
}

function sameLanguage(a: string, b: string): boolean {
  return a.toLowerCase().split('-')[0] === b.toLowerCase().split('-')[0];
}

/** A concept's names in `language`. Exact matches of the language tag, such as `en-GB`, come first. */
function namesOf({ display, designation }: FhirConcept, language: string, ownLanguage: string): string[] {
  const isExact = (name: { language: string }) =>
    Number(name.language.toLowerCase() === language.toLowerCase());
  const others = (designation ?? []).filter(({ use }) => use?.code !== 'definition');
  const names = [{ value: display ?? '', language: null }, ...others]
    .map((name) => ({ value: name.value, language: name.language ?? ownLanguage }))
    .filter((name) => name.value && sameLanguage(name.language, language));
  return names.sort((a, b) => isExact(b) - isExact(a)).map(({ value }) => value);
}

/** Returns a function that looks up a concept's property values, by standard property name or else by code. */
function propertiesOf({ property }: FhirConcept, meanings: Map<string, string>) {
  return (...wanted: string[]): string[] =>
    (property ?? [])
      .filter(({ code }) => wanted.includes(meanings.get(code) ?? code))
      .map((one) => one.valueCode ?? one.valueCoding?.code ?? one.valueString ?? String(one.valueBoolean));
}
