import { escapeHtml } from '../../io/markup.js';
import type { Mention } from './types.js';

interface AnnotatedPost {
  /** The post's heading, such as a file's name or a row's line number. */
  title?: string;
  text: string;
  mentions: Mention[];
}

export const PAGE_START = `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Mentions</title>
<style>
body { font: 16px/1.7 system-ui, sans-serif; color: #1c2025; background: #fff; max-width: 52rem; margin: 2rem auto; padding: 0 1rem }
section { border-top: 1px solid #d5d9de; padding: .5rem 0 1rem }
h2 { font-size: .85rem; color: #59626e; margin: 0 }
.text { white-space: pre-wrap; overflow-wrap: anywhere }
mark { background: #c9ecd4; border-radius: 3px; padding: 1px 0 }
mark.historical { background: #dbe6fb }
mark.elsewhere { background: #ecdcf7 }
mark.uncertain { background: #fdeebb }
mark.negated { background: #e3e5e8; text-decoration: line-through }
mark.uncoded { outline: 1px dashed #59626e }
table { border-collapse: collapse; font-size: .875rem; line-height: 1.4 }
th, td { border-bottom: 1px solid #e3e5e8; padding: .2rem .8rem .2rem 0; text-align: left; vertical-align: top }
</style>
</head>
<body>
<h1>Mentions</h1>
<p><mark>present</mark> <mark class="negated">negated</mark> <mark class="uncertain">uncertain</mark>
<mark class="historical">historical</mark> <mark class="elsewhere">somebody else's</mark> <mark class="uncoded">no sure code</mark></p>
`;
export const PAGE_END = '</body>\n</html>\n';

function trueKeys(flags: Record<string, boolean>): string[] {
  return Object.keys(flags).filter((key) => flags[key]);
}

/** Lists a mention's attributes, such as `negated, family`, or gives `present` if it has none. */
export function describeAttributes({ negated, uncertain, historical, subject }: Mention): string {
  const words = trueKeys({ negated, uncertain, historical, [subject]: subject !== 'patient' });
  return words.join(', ') || 'present';
}

function describeConcept({ concept, candidates: [first] }: Mention): string {
  if (concept) return `${concept.name} (${concept.id})`;
  return first ? `not sure: ${first.concept.name}?` : 'no concept';
}

/** Wraps HTML in a `mark` that has the first mention's colours, and a tooltip that lists all the mentions. */
function mark(html: string, mentions: Mention[]): string {
  const [{ negated, uncertain, historical, subject, concept }] = mentions;
  const flags = { negated, uncertain, historical, elsewhere: subject !== 'patient', uncoded: !concept };
  const title = mentions.map((one) => `${describeConcept(one)}: ${describeAttributes(one)}`).join('\n');
  return `<mark class="${trueKeys(flags).join(' ')}" title="${escapeHtml(title)}">${html}</mark>`;
}

/** Marks up a post's mentions. They may overlap, so the text is cut at every boundary. */
function highlight({ text, mentions }: AnnotatedPost): string {
  const pieces = mentions.flatMap((mention) =>
    (mention.parts ?? [[mention.start, mention.end]]).map(([start, end]) => ({ start, end, mention })),
  );
  const boundaries = new Set([0, text.length, ...pieces.flatMap(({ start, end }) => [start, end])]);
  const edges = [...boundaries].sort((a, b) => a - b);
  const waiting = pieces.sort((a, b) => b.start - a.start);
  let open: typeof pieces = [];
  const stretches = edges.slice(1).map((end, at) => {
    open = open.filter((piece) => piece.end >= end);
    while (waiting.at(-1)?.start === edges[at]) open.push(...waiting.splice(-1));
    const [html, covering] = [escapeHtml(text.slice(edges[at], end)), open.map(({ mention }) => mention)];
    return covering.length > 0 ? mark(html, covering) : html;
  });
  return stretches.join('');
}

/** Renders one post, with a table of its mentions. */
export function postHtml(post: AnnotatedPost): string {
  const row = (tag: string, cells: string[]) =>
    `<tr>${cells.map((cell) => `<${tag}>${escapeHtml(cell)}</${tag}>`).join('')}</tr>\n`;
  const rows = post.mentions.map((mention) =>
    row('td', [
      mention.expanded ?? mention.text,
      describeConcept(mention),
      `${(100 * mention.confidence).toFixed(0)}%`,
      describeAttributes(mention),
    ]),
  );
  const header = row('th', ['Mention', 'Concept', 'Confidence', 'Attributes']);
  const table = rows.length > 0 ? `<table>${header}${rows.join('')}</table>` : '';
  const title = post.title ? `<h2>${escapeHtml(post.title)}</h2>` : '';
  return `<section>${title}<p class="text">${highlight(post)}</p>${table}</section>\n`;
}
