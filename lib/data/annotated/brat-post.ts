// Reads all that a brat file says of its mentions: pieces, codes, attributes and relations.

import { dataError } from '../../errors.js';
import { meansNoConcept } from '../ids.js';
import { truncate } from '../strings.js';
import { forEachLine } from '../text.js';
import { readWhole } from '../whole-file.js';
import type { Draft, DraftLabels, DraftMention } from './drafts.js';
import { ATTRIBUTES, labelKey, RELATION_ROLES } from './labels.js';
import type { TypeMap } from './mention-types.js';
import { extentOf, SpanLocator } from './offsets.js';
import { parseBratMention } from './standoff.js';
import type { Collector } from './types.js';

/** `HP:0002315`, `C0018681` or `25064002`. */
const LONG_ID = /^([A-Za-z]\w*:[\w.:]*\d[\w.]*|[A-Z]{0,3}\d{6,})$/;
/** `R51` or `E11.9`. Words look like these too, as in "B12 deficiency". */
const SHORT_ID = /^[A-Z]\d\d(\.\w+)?$/;

/** What a mention has where brat has no line for it. */
const ANY_UNMARKED: DraftLabels = {
  negated: false,
  uncertain: false,
  hypothetical: false,
  historical: false,
  subject: 'patient',
};
const UNMARKED: Record<'finding' | 'drug', DraftLabels> = {
  finding: { ...ANY_UNMARKED, role: null, drugs: [], severity: null, outcome: null },
  drug: { ...ANY_UNMARKED, dose: '' },
};

/** The concept that a note gives, if it starts with an id. Other notes are prose. */
function conceptOfNote(note: string): DraftLabels['concept'] {
  if (meansNoConcept(note)) return null;
  const words = note.split(/[\s|,;+]+/).filter(Boolean);
  if (words.length > 0 && words.every((word) => SHORT_ID.test(word))) return words;
  return LONG_ID.test(words[0] ?? '') ? words.filter((word) => LONG_ID.test(word)) : undefined;
}

/** A line other than a mention's: `R1 TAB Causes Arg1:T1 Arg2:T2`. `fields` follow its id. */
interface Row {
  id: string;
  fields: string[];
  line: number;
}

/** Reads brat files, and remembers which labels they use, since brat marks only the mentions that have one. */
export class BratCorpus {
  readonly #drafts: Draft[] = [];
  readonly #used = new Set<string>();

  constructor(private readonly types: TypeMap) {}

  async read(file: string, textFile: string, collector: Collector): Promise<Draft> {
    const text = await readWhole(textFile, collector);
    const locator = new SpanLocator(text, file, collector);
    const draft: Draft = { text, mentions: [], source: file, line: 1 };
    const byId = new Map<string, DraftMention>();
    const rows: Row[] = [];
    await forEachLine(file, collector, (written, line) => {
      const row = written.trim();
      if (row === '') return;
      const [id, ...fields] = row.split(/\s+/);
      const parsed = parseBratMention(row, file, line);
      if (!parsed) return void rows.push({ id, fields, line });
      const pieces = locator.locateEach(parsed.pieces, parsed.quoted, line);
      const parts = pieces.map(({ start, end }): [number, number] => [start, end]);
      const mention = { ...extentOf(pieces), parts, ...this.types.labelsOf(parsed.type) };
      draft.mentions.push(mention);
      byId.set(id, mention);
    });
    // An event's attributes and relations are those of its trigger, the first of its arguments.
    for (const { id, fields } of rows) {
      const trigger = id.startsWith('E') && byId.get(fields[0].replace(/.*:/, ''));
      if (trigger) byId.set(id, trigger);
    }
    const ids = new Set(rows.map(({ id }) => id));
    // Notes come last, because a code from an N line wins over one from a note.
    for (const row of rows.toSorted((a, b) => Number(a.id[0] === '#') - Number(b.id[0] === '#'))) {
      const { id, fields, line } = row;
      if (!/^[RAMN#]/.test(id)) continue;
      const [target, other] = fields.slice(1, id[0] === 'R' ? 3 : 2).map((field) => {
        const name = field.replace(/.*:/, '');
        if (byId.has(name) || ids.has(name) || id[0] === '#') return byId.get(name);
        throw dataError(
          file,
          line,
          `${truncate(id)} is about '${truncate(name)}', which the file does not have.`,
        );
      });
      if (!target) continue;
      const warn = (cause: string) => collector.warn(file, line, cause);
      if (id[0] === 'R') other && this.#relate(text, [target, other], fields[0], warn);
      else if (id[0] === 'N') addConcept(target, fields[2], file, line);
      else if (id[0] !== '#') this.#setAttribute(target, fields, warn);
      else if (target.concept === undefined) target.concept = conceptOfNote(fields.slice(2).join(' '));
    }
    this.#drafts.push(draft);
    return draft;
  }

  /** Gives the unmarked mentions the default of each label that the corpus uses anywhere. */
  fillDefaults(): void {
    for (const mention of this.#drafts.flatMap(({ mentions }) => mentions)) {
      for (const [field, value] of Object.entries(mention.kind ? UNMARKED[mention.kind] : {})) {
        if (this.#used.has(field) && !(field in mention)) Object.assign(mention, { [field]: value });
      }
    }
  }

  #label(mention: DraftMention, labels: DraftLabels): void {
    Object.assign(mention, labels);
    for (const field of Object.keys(labels)) this.#used.add(field);
  }

  #setAttribute(mention: DraftMention, [name, , ...words]: string[], warn: (cause: string) => void): void {
    if (!mention.kind) return;
    const values = ATTRIBUTES.get(labelKey(name));
    if (!values) return void this.types.countIgnored(`the attribute ${name}`);
    const value = words.join(' ') || 'true';
    const labels = values.get(labelKey(value));
    if (labels) return void this.#label(mention, labels);
    warn(`${name} has the unknown value '${truncate(value)}', so it is neither scored nor learnt there`);
    // A field that is present but undefined gets no default.
    for (const field of [...values.values()].flatMap(Object.keys)) {
      if (!(field in mention)) Object.assign(mention, { [field]: undefined });
    }
  }

  #relate(text: string, ends: DraftMention[], name: string, warn: (cause: string) => void): void {
    const drug = ends.find(({ kind }) => kind === 'drug');
    const other = ends.find((end) => end !== drug);
    if (!drug || !other) return;
    if (other.isDose) {
      // Of a strength and a dosage, the one whose line comes first stands.
      this.#label(drug, { dose: drug.dose ?? text.slice(other.start, other.end).trim() });
    } else if (other.kind === 'finding') {
      const role = RELATION_ROLES.get(labelKey(name).replace(/^has|drug$/g, ''));
      if (!role && !other.role) return void this.types.countIgnored(`the relation ${name}`);
      if (role && other.role && role !== other.role)
        return void warn(`${name} contradicts the finding's role, and is left out`);
      if (!other.role) this.#label(other, { role });
      this.#label(other, { drugs: [...(other.drugs ?? []), drug] });
    }
  }
}

/** Adds the `SOURCE:ID` of `N1 TAB Reference T1 SOURCE:ID TAB name`. */
function addConcept(mention: DraftMention, id: string | undefined, file: string, line: number): void {
  if (!id) throw dataError(file, line, 'expected a code, such as N1, a tab and "Reference T1 HP:0002315".');
  if (meansNoConcept(id.replace(/.*:/, ''))) mention.concept ??= null;
  else mention.concept = [...[mention.concept ?? []].flat(), id];
}
