import { append } from '../../data/multimap.js';
import { BertmcnError, throwIfAborted } from '../../errors.js';
import { forEachPaced } from '../../io/pace.js';
import type { Tensors } from '../../model/addon.js';
import type { Encoder } from '../../model/encoder.js';
import { Resources } from '../../model/resources.js';
import type { ProgressOptions } from '../../progress.js';
import { fingerprint, TrigramSets, trigrams, wordKey, wordsOf } from '../../tokenizer/keys.js';
import { measureRoom, requireMemory } from '../../training/memory.js';
import { allNames, type Catalog } from './catalog.js';
import { HEAD_TENSORS, Head, type HeadKind, LEARNT } from './head.js';
import { labelsOf, NO_CONCEPT, type Phrase } from './phrases.js';

/** A row of a head to be: a text to encode, or a row of `HeadPlan.source` to copy. */
export interface Row {
  key: number;
  /** How many examples it stands for: 0 for a name, or `LEARNT`. */
  count: number;
  text?: string;
  from?: number;
  grams?: ArrayLike<number>;
}

export interface HeadPlan {
  kind: HeadKind;
  catalog: Catalog;
  /** Holds the rows to copy. */
  source?: Tensors;
  /** By concept, or `NO_CONCEPT`. One that is neither learnt nor an example is used only if it is still a name. */
  copies?: Map<number, Row[]>;
  examples?: Phrase[];
  /** Texts that are known to be no concept. */
  background?: string[];
  /** The head that this one follows. Its training phrases and words stay known. */
  earlier?: Pick<Head, 'seenKeys' | 'wordKeys'>;
  /** Indexes only the preferred names of these concepts. */
  only?: Set<number>;
}

/** Rows copied in one job. */
const COPY_ROWS = 65_536;

/** One concept's rows: each distinct spelling once, whether it is a name, an example or both. */
function rowsOf(names: string[], copies: Row[], examples: Phrase[], keepAll: boolean): Row[] {
  const earlier = new Map<number, Row>();
  for (const row of copies) {
    if (row.count !== LEARNT)
      earlier.set(row.key, { ...row, count: row.count + (earlier.get(row.key)?.count ?? 0) });
  }
  const rows = new Map([...earlier].filter(([, { count }]) => keepAll || count > 0));
  const add = (text: string, key: number, count: number) => {
    const row = rows.get(key) ?? earlier.get(key) ?? { key, count: 0, text };
    rows.set(key, { ...row, count: row.count + count });
  };
  for (const name of names) add(name, fingerprint(name), 0);
  for (const { text, key } of examples) add(text, key, 1);
  return [...copies.filter(({ count }) => count === LEARNT), ...rows.values()];
}

async function layOut(plan: HeadPlan, signal?: AbortSignal) {
  const { catalog, kind, examples = [], only } = plan;
  const byConcept = new Map<number, Phrase[]>();
  await forEachPaced(kind === 'concept' ? examples : [], (phrase) => {
    for (const label of labelsOf(phrase)) append(byConcept, label, phrase);
  });
  const layout = {
    concepts: [] as number[],
    counts: [] as number[],
    keys: [] as number[],
    grams: new TrigramSets(),
    words: new Set(plan.earlier?.wordKeys),
    texts: [] as { text: string; row: number }[],
    from: [] as number[],
    to: [] as number[],
  };
  const place = (label: number, owner: number, names: string[]) => {
    const copies = plan.copies?.get(label) ?? [];
    for (const row of rowsOf(
      kind === 'concept' ? names : [],
      copies,
      byConcept.get(label) ?? [],
      label === NO_CONCEPT,
    )) {
      if (row.text !== undefined) layout.texts.push({ text: row.text, row: layout.keys.length });
      if (row.from !== undefined) {
        layout.from.push(row.from);
        layout.to.push(layout.keys.length);
      }
      layout.concepts.push(owner);
      layout.counts.push(row.count);
      layout.keys.push(row.key);
      const words = wordsOf(row.text ?? '');
      for (const word of words) layout.words.add(wordKey(word));
      layout.grams.add(row.grams ?? trigrams(words));
    }
  };
  await forEachPaced(
    catalog.concepts,
    (concept, index) => {
      if (!only || only.has(index)) place(index, index, allNames(concept).slice(0, only ? 1 : undefined));
    },
    signal,
  );
  place(NO_CONCEPT, catalog.concepts.length, plan.background ?? []);
  return layout;
}

/** A row takes two bytes a dimension at the least, and lies in the CPU's memory whatever the device. */
export async function requireRoomForRows(rows: number, width: number): Promise<void> {
  const advice = 'Narrow the terminology with sources (--sources) or types (--types), use a narrower encoder';
  requireMemory(await measureRoom(), 2 * rows * width, `An index of ${rows} names and examples`, advice);
}

/** Encodes the names and examples that have no row to copy, and puts the head together. */
export async function buildHead(
  encoder: Encoder,
  plan: HeadPlan,
  { signal, onProgress }: ProgressOptions,
): Promise<Head> {
  const { addon } = encoder;
  const { kind, source, examples = [] } = plan;
  const concepts = plan.catalog.concepts.length;
  const layout = await layOut(plan, signal);
  const { grams, gramOffsets } = layout.grams.pack();
  const values: Record<string, Int32Array | Float64Array> = {
    row_concepts: Int32Array.from(layout.concepts),
    row_counts: Int32Array.from(layout.counts),
    row_keys: Float64Array.from(layout.keys),
    seen_keys: Float64Array.from(
      new Set([...(plan.earlier?.seenKeys ?? []), ...examples.map(({ key }) => key)]),
    ).sort(),
    grams,
    gram_offsets: gramOffsets,
    word_keys: Int32Array.from(layout.words).sort(),
  };
  const rows = layout.keys.length;
  if (!layout.concepts.some((owner) => owner < concepts)) {
    throw new BertmcnError('BAD_DATA', 'No concept has a name or an example to be found by. Give some.');
  }
  await requireRoomForRows(rows, encoder.width);
  const shapes: Record<string, number[]> = {
    rows: [rows, encoder.width],
    bias: [rows],
    concept_norms: [concepts],
  };
  const entries = Object.entries(HEAD_TENSORS[kind]).map(([name, dtype]) => ({
    name,
    dtype,
    shape: shapes[name] ?? [values[name].length],
  }));

  await using resources = new Resources(addon);
  const tensors = resources.hold(addon.createTensors({ ...encoder.settings.placement, device: 'cpu' }));
  for (const { name, dtype, shape } of entries) {
    if (values[name]) await addon.setTensor(tensors, name, values[name], shape);
    else await addon.fillTensor(tensors, name, { shape, dtype, mean: 0, deviation: 0, seed: 0 });
  }
  for (let start = 0; source && start < layout.from.length; start += COPY_ROWS) {
    throwIfAborted(signal);
    const [from, to] = [layout.from, layout.to].map((all) =>
      Int32Array.from(all.slice(start, start + COPY_ROWS)),
    );
    await addon.copyRows(tensors, 'rows', source, from, to);
    if (kind === 'classifier') await addon.copyRows(tensors, 'bias', source, from, to);
  }
  await encoder.embedInto(tensors, layout.texts, signal, (done) =>
    onProgress?.({ type: 'encode', stage: 'index', done, total: layout.texts.length }),
  );
  if (kind === 'concept') await addon.measureNorms(tensors, concepts);
  return await Head.from(resources, tensors, { kind, entries, concepts, encoder });
}

/** A head's rows by concept, or `NO_CONCEPT`, as copies for the next head. */
export async function rowsByConcept(
  encoder: Encoder,
  head: Head,
  concepts: number,
): Promise<Map<number, Row[]>> {
  const get = (name: string) => encoder.addon.getTensor<Int32Array>(head.tensors, name);
  const [owners, counts] = [await get('row_concepts'), await get('row_counts')];
  const [grams, offsets] = head.kind === 'concept' ? [await get('grams'), await get('gram_offsets')] : [];
  const rows = new Map<number, Row[]>();
  await forEachPaced(owners, (owner, from) => {
    const row = {
      key: head.rowKeys[from],
      from,
      count: counts[from],
      grams: offsets && grams?.subarray(offsets[from], offsets[from + 1]),
    };
    append(rows, owner === concepts ? NO_CONCEPT : owner, row);
  });
  return rows;
}
