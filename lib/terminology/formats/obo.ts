import { detach } from '../../data/strings.js';
import { dataError } from '../../errors.js';
import { rowTooLong } from '../../io/bounds.js';
import { closingQuote, isEscaped } from '../../io/scan.js';
import { LIMITS } from '../../limits.js';
import { compactId, isEquivalent, Ontology, type Term, type TermList } from './ontology.js';
import { forEachNonBlankLine, type Reader } from './reader.js';

const ESCAPES: Record<string, string> = { n: '\n', t: '\t', W: ' ' };
const ID_LISTS = new Map<string, TermList>([
  ['is_a', 'parents'],
  ['alt_id', 'altIds'],
  ['replaced_by', 'replacedBy'],
  ['consider', 'consider'],
]);
const SYNONYM_TAG = /^(?:(exact|broad|narrow|related)_)?synonym$/;

interface Clause {
  tag: string;
  value: string;
  line: number;
}

export const readObo: Reader = async (file, options) => {
  const ontology = new Ontology(options);
  let stanza = { kind: 'header', line: 1, clauses: [] as Clause[] };
  const endStanza = () => {
    if (stanza.kind === 'header') for (const clause of stanza.clauses) readHeader(ontology, clause);
    if (stanza.kind !== 'term') return;
    const [id, second] = stanza.clauses.filter(({ tag }) => tag === 'id');
    if (!id || !firstWord(id.value).trim())
      throw dataError(file.path, stanza.line, 'this [Term] has no id. Add one.');
    if (second) throw dataError(file.path, second.line, 'this is a second id. Put a [Term] line before it.');
    const term = ontology.term(firstWord(id.value));
    for (const clause of stanza.clauses) readClause(ontology, term, clause, file.path);
  };

  let continued = '';
  await forEachNonBlankLine(file, options, (raw, line) => {
    if (isEscaped(raw, raw.length)) {
      continued += raw.slice(0, -1);
      if (continued.length > LIMITS.rowBytes) throw rowTooLong(file.path, line);
      return;
    }
    const text = (continued + raw).trim();
    continued = '';
    if (text.startsWith('!')) return;
    const kind = text.match(/^\[(\w+)\]/)?.[1];
    const colon = text.indexOf(':');
    if (kind) {
      endStanza();
      stanza = { kind: kind.toLowerCase(), line, clauses: [] };
    } else if (colon > 0) {
      stanza.clauses.push({ tag: text.slice(0, colon).trim(), value: text.slice(colon + 1).trim(), line });
    } else
      throw dataError(file.path, line, "expected 'tag: value' or a line such as [Term]. Correct this line.");
  });
  endStanza();
  return ontology.finish();
};

function readHeader(ontology: Ontology, { tag, value }: Clause): void {
  const rest = value.slice(value.search(/\s|$/)).trim();
  if (tag === 'property_value')
    ontology.setProperty(firstWord(value), quotedStart(rest)?.text ?? firstWord(rest));
  else ontology.setProperty(tag, plainValue(value));
}

function readClause(ontology: Ontology, term: Term, { tag, value, line }: Clause, path: string): void {
  const list = ID_LISTS.get(tag);
  const synonymTag = tag.match(SYNONYM_TAG);
  if (list) ontology.add(term, list, compactId(firstWord(value)));
  else if (tag === 'name' && !term.name) term.name = detach(plainValue(value));
  else if (tag === 'name') ontology.add(term, 'synonyms', plainValue(value));
  else if (tag === 'namespace') ontology.add(term, 'types', plainValue(value));
  else if (tag === 'xref' && isEquivalent(term, modifiersOf(value)))
    ontology.add(term, 'xrefs', firstWord(value));
  else if (tag === 'is_obsolete') term.obsolete = firstWord(value).toLowerCase() === 'true';
  else if (synonymTag) {
    const quoted = quotedStart(value);
    if (!quoted) throw dataError(path, line, 'a synonym must be in double quotes. Correct this line.');
    const words = quoted.rest.split(/[[{!]/)[0].trim().split(/\s+/);
    const scope = /^(EXACT|BROAD|NARROW|RELATED)$/.test(words[0]) ? words.shift() : synonymTag[1];
    ontology.addSynonym(term, quoted.text, scope?.toUpperCase() === 'EXACT', words[0]);
  }
}

function unescaped(text: string): string {
  return text.replace(/\\(.)/gs, (_, character: string) => ESCAPES[character] ?? character);
}

/** The quoted text that a value starts with, and what follows it. */
function quotedStart(value: string): { text: string; rest: string } | undefined {
  const end = value.startsWith('"') ? closingQuote(value, 0) : -1;
  return end < 0 ? undefined : { text: unescaped(value.slice(1, end)), rest: value.slice(end + 1) };
}

function firstWord(value: string): string {
  for (const { index } of value.matchAll(/[\s!]/g)) {
    if (!isEscaped(value, index)) return unescaped(value.slice(0, index));
  }
  return unescaped(value);
}

/** The `{modifiers}` of a value, with whatever follows them. */
function modifiersOf(value: string): string {
  return value.slice(value.search(/\s\{|$/));
}

/** Strips `{modifiers}` and a `! comment` from an unquoted value. Braces inside chemical names are kept. */
function plainValue(value: string): string {
  const text = value.split(/(?:^|\s)!/, 1)[0].trim();
  const modifiers = text.endsWith('}') ? text.search(/\s\{[\w:/.#-]+=/) : -1;
  return unescaped(modifiers < 0 ? text : text.slice(0, modifiers));
}
