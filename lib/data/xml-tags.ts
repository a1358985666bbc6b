// A tolerant scanner for XML tags. Clinical data sets often have bare ampersands, which XML parsers reject.

const NAMED_ENTITIES: Record<string, string> = { amp: '&', lt: '<', gt: '>', quot: '"', apos: "'" };
const ENTITY = /&(?:(amp|lt|gt|quot|apos)|#(\d{1,6})|#x([\da-f]{1,5}));/gi;

export function unescapeXml(text: string): string {
  return text.replace(ENTITY, (all, name, decimal, hex) =>
    name ? (NAMED_ENTITIES[name] ?? all) : String.fromCodePoint(Number(decimal ?? `0x${hex}`)),
  );
}

interface XmlTag {
  name: string;
  closes: boolean;
  attributes: Map<string, string>;
  /** Where the tag itself starts and ends. */
  start: number;
  end: number;
}

const TAG = /<(\/?)([A-Za-z_][\w.-]*)((?:\s+[\w:.-]+\s*=\s*(?:"[^"]*"|'[^']*'))*)\s*\/?>/g;
const ATTRIBUTE = /\s([\w:.-]+)\s*=\s*(?:"([^"]*)"|'([^']*)')/g;

export function* xmlTags(xml: string, from = 0): Iterable<XmlTag> {
  const pattern = new RegExp(TAG);
  pattern.lastIndex = from;
  for (const { 0: all, 1: slash, 2: name, 3: rest, index } of xml.matchAll(pattern)) {
    const attributes = new Map(
      [...rest.matchAll(ATTRIBUTE)].map(([, key, double, single]) => [key, unescapeXml(double ?? single)]),
    );
    yield { name, closes: slash !== '', attributes, start: index, end: index + all.length };
  }
}
