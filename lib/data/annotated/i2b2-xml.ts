import { dataError } from '../../errors.js';
import { forEachPaced } from '../../io/pace.js';
import { lineCounter, readWhole } from '../whole-file.js';
import { unescapeXml, xmlTags } from '../xml-tags.js';
import { offsetOf, SpanLocator } from './offsets.js';
import type { AnnotatedText, Collector, Entity } from './types.js';

const CDATA = '<![CDATA[';

/** Reads the 2006 layout: many records per file, with `<PHI TYPE="...">` around each mention, even inside a word. */
async function readInline(file: string, xml: string, collector: Collector): Promise<void> {
  const lineAt = lineCounter(xml);
  let record: AnnotatedText | undefined;
  let open: Omit<Entity, 'end'> | undefined;
  let [end, records] = [0, 0];
  await forEachPaced(xmlTags(xml), (tag) => {
    if (tag.name !== 'TEXT' && tag.name !== 'PHI') return;
    const line = lineAt(tag.start);
    if (record) record.text += unescapeXml(xml.slice(end, tag.start)).replace(/\r\n?/g, '\n');
    end = tag.end;
    const type = (tag.attributes.get('TYPE') ?? tag.attributes.get('type'))?.trim();
    if (tag.name === 'TEXT' && !tag.closes && !record)
      record = { text: '', entities: [], source: file, line };
    else if (tag.name === 'TEXT' && tag.closes && record && !open) {
      collector.add(record);
      [record, records] = [undefined, records + 1];
    } else if (tag.name === 'PHI' && !tag.closes && record && !open && type)
      open = { start: record.text.length, type };
    else if (tag.name === 'PHI' && tag.closes && record && open) {
      record.entities.push({ ...open, end: record.text.length });
      open = undefined;
    } else {
      const cause = `this ${tag.name} tag is out of place. Each <TEXT> and each <PHI TYPE="..."> in it must be closed before the next.`;
      throw dataError(file, line, cause);
    }
  });
  if (record)
    throw dataError(file, record.line, 'this <TEXT> is never closed. Get a fresh copy of the file.');
  if (records === 0)
    throw dataError(file, undefined, "it has no <TEXT> element, so it is none of i2b2's layouts.");
}

/**
 * Reads the 2012 and 2014 layouts: the text as CDATA, followed by `<TAGS>`. The mentions are the EVENT tags
 * in 2012, and every tag with a `TYPE` in 2014.
 */
async function readStandoff(file: string, xml: string, collector: Collector): Promise<void> {
  const start = xml.indexOf(CDATA) + CDATA.length;
  const end = xml.indexOf(']]>', start);
  if (end < 0 || !/<\/TAGS>|<TAGS\s*\/>/.test(xml.slice(end))) {
    const cause =
      'expected the text as CDATA and then a whole <TAGS> element. The file is cut off, or not annotated.';
    throw dataError(file, undefined, cause);
  }
  const text = xml.slice(start, end);
  const [locator, lineAt] = [new SpanLocator(text, file, collector), lineCounter(xml)];
  const entities: Entity[] = [];
  await forEachPaced(xmlTags(xml, end), ({ name, attributes, start: place }) => {
    const type = attributes.get('TYPE') ?? (name === 'EVENT' ? attributes.get('type') : undefined);
    const line = lineAt(place);
    if (type?.trim() === '') collector.warn(file, line, 'the mention has no type, and is left out');
    if (!type?.trim()) return;
    const [start, end] = ['start', 'end'].map((key) => offsetOf(attributes.get(key), file, line));
    entities.push({ ...locator.locate([{ start, end }], attributes.get('text'), line), type });
  });
  collector.add({ text, entities, source: file, line: 1 });
}

export async function readI2b2Xml(file: string, collector: Collector): Promise<void> {
  const xml = await readWhole(file, collector);
  const read = /<TEXT>\s*<!\[CDATA\[/.test(xml) ? readStandoff : readInline;
  return read(file, xml, collector);
}
