import { detach } from '../../data/strings.js';
import { forEachPaced } from '../../io/pace.js';
import { checkFilter, type TerminologyOptions } from '../options.js';
import type { RetiredConcept, TerminologyConcept, TerminologyInfo } from '../types.js';
import { Warnings } from '../warnings.js';
import { drain, type RawTerminology } from './reader.js';

const KNOWN: Record<string, TerminologyInfo> = {
  hp: { name: 'Human Phenotype Ontology', system: 'http://human-phenotype-ontology.org' },
  mondo: { name: 'Mondo Disease Ontology', system: 'http://purl.obolibrary.org/obo/mondo.owl' },
};

export type TermList =
  'synonyms' | 'relatedNames' | 'types' | 'parents' | 'xrefs' | 'altIds' | 'replacedBy' | 'consider';

export type Term = { id: string; name: string; obsolete?: boolean } & { [List in TermList]?: string[] };

/** Shortens an OBO IRI to a CURIE: `http://purl.obolibrary.org/obo/HP_0000001` becomes `HP:0000001`. */
export function compactId(iri: string): string {
  const match = iri.match(/^https?:\/\/.*\/([A-Za-z][A-Za-z\d]*(?:_[A-Za-z]+){0,9})_([A-Za-z]?\d[\w.]*)$/);
  return match ? `${match[1]}:${match[2]}` : iri;
}

/** The last word of an IRI or a prefixed name: `title` for `dc:title`. */
export function localName(iri: string): string {
  return iri.slice(Math.max(...['/', '#', ':'].map((mark) => iri.lastIndexOf(mark))) + 1);
}

/**
 * Whether a cross-reference with these sources names the same concept. Mondo also lists broader, narrower, related
 * and unreviewed concepts, and marks the ones that are the same.
 */
export function isEquivalent(term: Term, sources: string): boolean {
  if (sources.includes('MONDO:equivalentTo')) return true;
  return !sources.includes('MONDO:relatedTo') && !(sources && isMondo(term));
}

export function isMondo({ id }: Term): boolean {
  return prefixOf(id) === 'MONDO';
}

/** Collects an ontology's terms. The OBO and OBO Graphs JSON readers share it, as both describe the same model. */
export class Ontology {
  readonly #terms = new Map<string, Term>();
  readonly #properties = new Map<string, string>();
  readonly #synonymTypes = new Set<string>();

  constructor(private readonly options: TerminologyOptions) {}

  /** Records a property of the whole ontology. If a property is repeated, its first value is kept. */
  setProperty(property: string, value: string): void {
    const name = localName(property);
    if (!this.#properties.has(name)) this.#properties.set(name, value);
  }

  term(iri: string): Term {
    const id = detach(compactId(iri));
    const term = this.#terms.get(id) ?? { id, name: '' };
    this.#terms.set(id, term);
    return term;
  }

  add(term: Term, list: TermList, value: string): void {
    term[list] ??= [];
    term[list].push(detach(value));
  }

  addSynonym(term: Term, text: string, exact: boolean, typeIri: string | undefined): void {
    if (typeIri) {
      const type = compactId(typeIri).replace(/^.*#/, '');
      this.#synonymTypes.add(type);
      if (this.options.excludeSynonymTypes?.includes(type)) return;
    }
    this.add(term, exact ? 'synonyms' : 'relatedNames', text);
  }

  addParent(childIri: string, parentIri: string): void {
    const child = this.#terms.get(compactId(childIri));
    if (child) this.add(child, 'parents', compactId(parentIri));
  }

  async finish(): Promise<RawTerminology> {
    const { signal, sources } = this.options;
    const key = this.#key();
    const prefixes = new Set<string>();
    await forEachPaced(this.#terms.keys(), (id) => prefixes.add(prefixOf(id)), signal);
    checkFilter('sources', this.options, prefixes);
    checkFilter('excludeSynonymTypes', this.options, this.#synonymTypes);
    const own = [...prefixes].filter((prefix) => prefix.toLowerCase() === key);
    const kept = new Set(sources ?? (own.length > 0 ? own : prefixes));

    const namespace = this.#properties.get('default-namespace');
    const concepts: TerminologyConcept[] = [];
    const retired: RetiredConcept[] = [];
    const warnings = new Warnings();
    const sort = (term: Term) => {
      if (!kept.has(prefixOf(term.id))) warnings.add('imported', prefixOf(term.id));
      else if (term.obsolete) retired.push(term);
      else concepts.push(term.types || !namespace ? term : { ...term, types: [namespace] });
    };
    await forEachPaced(drain(this.#terms), sort, signal);
    const info = this.#info(own.length > 0 ? key : undefined);
    if (!sources) warnings.report(info.name, this.options);
    return { info, concepts, retired };
  }

  /** The ontology's short id: `hp` for `hp`, `hp/subsets/x` and `http://purl.obolibrary.org/obo/hp.json`. */
  #key(): string {
    const iri = this.#properties.get('ontology') ?? '';
    const id = iri.replace(/^https?:\/\/purl\.obolibrary\.org\/obo\//, '');
    return (id.includes('://') ? localName(id) : id).split(/[/.-]/)[0].toLowerCase();
  }

  #info(key: string | undefined): TerminologyInfo {
    const release = this.#properties.get('data-version');
    return {
      name: this.#properties.get('title'),
      system: key && `http://purl.obolibrary.org/obo/${key}.owl`,
      version: this.#properties.get('versionInfo') ?? release?.match(/\d{4}-\d\d-\d\d/)?.[0] ?? release,
      licence: this.#properties.get('license'),
      ...KNOWN[key ?? ''],
    };
  }
}

function prefixOf(id: string): string {
  return id.slice(0, Math.max(0, id.indexOf(':')));
}
