import { escapeHtml } from '../../io/markup.js';
import { Spool } from '../../io/spool.js';
import type { Mention } from './types.js';
import { describeAttributes, likeliestConcept, NOT_TRIAGE, UNREAD } from './wording.js';

interface AnnotatedPost {
  /** The post's heading, such as a file's name or a row's id. */
  title?: string;
  text: string;
  mentions: Mention[];
}

// A mark can have several classes. The last background wins, so each attribute also has a style that is no colour.
const PAGE_START = `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Mentions</title>
<style>
body { font: 16px/1.7 system-ui, sans-serif; color: #1c2025; background: #fff; max-width: 52rem; margin: 2rem auto; padding: 0 1rem }
section { border-top: 1px solid #d5d9de; padding: .5rem 0 1rem }
section.watched { border-left: 4px solid #b3261e; padding-left: .8rem }
h2 { font-size: .85rem; color: #59626e; margin: 0 }
h2 strong { color: #b3261e }
.text { white-space: pre-wrap; overflow-wrap: anywhere }
mark { color: inherit; background: #c9ecd4; border-radius: 3px; padding: 1px 0 }
mark.drug { background: #bfeaf2; font-family: ui-monospace, monospace }
mark.historical { background: #dbe6fb; border-top: 2px dotted #3a5fa8 }
mark.uncertain { background: #fdeebb; font-style: italic }
mark.negated { background: #e3e5e8; color: #59626e; text-decoration: line-through }
mark.elsewhere { background: #ecdcf7; border-bottom: 3px double #6b3fa0 }
mark.uncoded { outline: 1px dashed #59626e }
mark.unread { background: repeating-linear-gradient(135deg, #fff 0 6px, #e3e5e8 6px 9px) }
mark.watched { font-weight: 700; box-shadow: 0 0 0 2px #b3261e }
table { border-collapse: collapse; font-size: .875rem; line-height: 1.6 }
th, td { border-bottom: 1px solid #e3e5e8; padding: .2rem .8rem .2rem 0; text-align: left; vertical-align: top }
</style>
</head>
<body>
<h1>Mentions</h1>
<p><mark>present</mark> <mark class="drug">drug</mark> <mark class="negated">negated</mark>
<mark class="uncertain">uncertain</mark> <mark class="historical">historical</mark>
<mark class="elsewhere">somebody else's</mark> <mark class="uncoded">no sure code</mark>
<mark class="unread">another language</mark> <mark class="watched">watched</mark></p>
<p>Texts with a watched mention come first. ${NOT_TRIAGE}</p>
`;
const PAGE_END = '</body>\n</html>\n';

const isWatched = ({ watched }: Mention) => watched === true;
const percent = (fraction?: number) => (fraction === undefined ? '' : `${(100 * fraction).toFixed(0)}%`);

function describeConcept(mention: Mention): string {
  const concept = likeliestConcept(mention);
  if (!concept) return 'no concept';
  return mention.concept ? `${concept.name} (${concept.id})` : `not sure: ${concept.name}?`;
}

function classesOf(mention: Mention): string[] {
  const { kind, negated, uncertain, historical, subject, concept } = mention;
  if (mention.unsupportedLanguage) return ['unread'];
  const flags = {
    drug: kind === 'drug',
    negated,
    uncertain,
    historical,
    elsewhere: subject !== 'patient',
    uncoded: !concept,
  };
  return Object.entries(flags).flatMap(([name, isSet]) => (isSet ? name : []));
}

/** Wraps HTML in a `mark` that looks as the first mention does, with a tooltip that lists all that cover it. */
function mark(html: string, covering: Mention[], all: Mention[]): string {
  const classes = [...classesOf(covering[0]), ...(covering.some(isWatched) ? ['watched'] : [])];
  const describe = (mention: Mention) =>
    mention.unsupportedLanguage ? UNREAD : `${describeConcept(mention)}: ${describeAttributes(mention, all)}`;
  const title = covering.map(describe).join('\n');
  return `<mark class="${classes.join(' ')}" title="${escapeHtml(title)}">${html}</mark>`;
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
    return covering.length > 0 ? mark(html, covering, mentions) : html;
  });
  return stretches.join('');
}

function mentionRow(mention: Mention, all: Mention[]): string {
  if (mention.unsupportedLanguage) return `<tr><td colspan="5">${mark(UNREAD, [mention], all)}</td></tr>\n`;
  const cells = [
    describeConcept(mention),
    likeliestConcept(mention) ? percent(mention.confidence) : '',
    percent(mention.spanConfidence),
    describeAttributes(mention, all),
  ];
  const words = mark(escapeHtml(mention.expanded ?? mention.text), [mention], all);
  return `<tr>${[words, ...cells.map(escapeHtml)].map((cell) => `<td>${cell}</td>`).join('')}</tr>\n`;
}

const TABLE_HEAD = ['Mention', 'Concept', 'Confidence', 'Span confidence', 'Attributes']
  .map((name) => `<th>${name}</th>`)
  .join('');

/** Renders one post, with a table of its mentions. */
function postHtml(post: AnnotatedPost): string {
  const { title = '', mentions } = post;
  const watched = mentions.filter(isWatched);
  const rows = [...watched, ...mentions.filter((mention) => !isWatched(mention))].map((mention) =>
    mentionRow(mention, mentions),
  );
  const table = rows.length > 0 ? `<table><tr>${TABLE_HEAD}</tr>\n${rows.join('')}</table>` : '';
  const [start, badge] =
    watched.length > 0 ? ['<section class="watched">', ' <strong>Watched</strong>'] : ['<section>', ''];
  return `${start}<h2>${escapeHtml(title)}${badge}</h2><p class="text">${highlight(post)}</p>${table}</section>\n`;
}

/** A page of any number of posts, in bounded memory. The watched ones come first. */
export async function* postsPage(posts: AsyncIterable<AnnotatedPost>): AsyncIterable<string | Buffer> {
  await using others = new Spool();
  yield PAGE_START;
  for await (const post of posts) {
    if (post.mentions.some(isWatched)) yield postHtml(post);
    else await others.write(postHtml(post));
  }
  yield* others.read();
  yield PAGE_END;
}
