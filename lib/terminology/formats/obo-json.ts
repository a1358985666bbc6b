import { z } from 'zod';
import { forEachPaced } from '../../io/pace.js';
import {
  compactId,
  isEquivalent,
  isMondo,
  localName,
  Ontology,
  type Term,
  type TermList,
} from './ontology.js';
import { forEachJsonPart, type Reader } from './reader.js';

const listOf = <Item extends z.ZodType>(item: Item) => z.array(item).nullish();
const text = z.string().nullish();

const properties = listOf(z.object({ pred: z.string(), val: z.coerce.string().nullish() }));

const metaSchema = z.object({
  version: text,
  deprecated: z.boolean().nullish(),
  synonyms: listOf(z.object({ pred: text, val: text, synonymType: text })),
  xrefs: listOf(z.object({ val: text, meta: z.object({ basicPropertyValues: properties }).nullish() })),
  basicPropertyValues: properties,
});
const nodeSchema = z.object({
  id: z.string().trim().min(1),
  lbl: text,
  type: z.enum(['CLASS', 'PROPERTY', 'INDIVIDUAL']).nullish(),
  meta: metaSchema.nullish(),
});
const edgeSchema = z.object({ sub: z.string(), pred: z.string(), obj: z.string() });

const PROPERTY_LISTS = new Map<string, TermList>([
  ['IAO_0100001', 'replacedBy'],
  ['consider', 'consider'],
  ['hasAlternativeId', 'altIds'],
  ['hasOBONamespace', 'types'],
]);

/** Mondo's JSON may lack the sources of its cross-references. Its `exactMatch` properties then show the equivalents. */
interface Unsourced {
  term: Term;
  xref: string;
  isExactMatch: boolean;
}

export const readOboJson: Reader = async (file, options) => {
  const ontology = new Ontology(options);
  const isA: z.output<typeof edgeSchema>[] = [];
  const unsourced: Unsourced[] = [];
  const paths = ['id', 'meta', 'nodes.*', 'edges.*'].map((path) => `$.graphs.*.${path}`);
  await forEachJsonPart(file, paths, options, (part) => {
    const [, , section] = part.path;
    if (section === 'nodes') readNode(ontology, part.as(nodeSchema), unsourced);
    else if (section === 'edges') {
      const edge = part.as(edgeSchema);
      if (edge.pred === 'is_a' || localName(edge.pred) === 'subClassOf') isA.push(edge);
    } else if (section === 'id') ontology.setProperty('ontology', part.as(text) ?? '');
    else {
      const meta = part.as(metaSchema.nullable());
      if (meta?.version) ontology.setProperty('data-version', meta.version);
      for (const { pred, val } of meta?.basicPropertyValues ?? []) if (val) ontology.setProperty(pred, val);
    }
  });
  // Edges can come before their nodes.
  await forEachPaced(isA, ({ sub, obj }) => ontology.addParent(sub, obj), options.signal);
  const statesMatches = unsourced.some(({ isExactMatch }) => isExactMatch);
  const equivalents = unsourced.filter(({ isExactMatch }) => isExactMatch || !statesMatches);
  await forEachPaced(equivalents, ({ term, xref }) => ontology.add(term, 'xrefs', xref), options.signal);
  return ontology.finish();
};

function readNode(
  ontology: Ontology,
  { id, lbl, type, meta }: z.output<typeof nodeSchema>,
  unsourced: Unsourced[],
): void {
  if (type ? type !== 'CLASS' : !lbl) return;
  const term = ontology.term(id);
  term.name ||= lbl ?? '';
  term.obsolete ||= meta?.deprecated === true;
  for (const { pred, val, synonymType } of meta?.synonyms ?? []) {
    if (val)
      ontology.addSynonym(term, val, localName(pred ?? '') === 'hasExactSynonym', synonymType ?? undefined);
  }
  const matches = (meta?.basicPropertyValues ?? []).filter(({ pred }) => localName(pred) === 'exactMatch');
  const matchedCodes = new Set(matches.map(({ val }) => codeOf(val ?? '')));
  for (const { val: xref, meta: own } of meta?.xrefs ?? []) {
    if (!xref) continue;
    const sources = own?.basicPropertyValues?.map(({ val }) => val).join() ?? '';
    if (!sources && isMondo(term))
      unsourced.push({ term, xref, isExactMatch: matchedCodes.has(codeOf(xref)) });
    else if (isEquivalent(term, sources)) ontology.add(term, 'xrefs', xref);
  }
  for (const { pred, val } of meta?.basicPropertyValues ?? []) {
    const list = PROPERTY_LISTS.get(localName(pred));
    if (list && val) ontology.add(term, list, compactId(val));
  }
}

/** What a cross-reference and the IRI of the same concept share: `777` of `Orphanet:777` and `.../Orphanet_777`. */
function codeOf(reference: string): string {
  const name = localName(reference);
  return name.slice(name.lastIndexOf('_') + 1).replace(/^PS(?=\d)/, '');
}
