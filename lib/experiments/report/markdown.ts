import { type Block, type Document, type Figure, isNumeric, plain } from './document.js';

/** Escapes Markdown, including text that renderers would turn into links and the marks that close a heading. */
function escapeMarkdown(text: string): string {
  return plain(text).replace(/[\\`*_[\]<>|&~$@#]|:(?=\/\/)|(?<=www)\./gi, '\\$&');
}

/** `linkTo` is called with each figure, and returns the URL of its file. */
export function toMarkdown({ title, blocks }: Document, linkTo: (figure: Figure) => string): string {
  function render(block: Block): string {
    if ('heading' in block) return `${'#'.repeat(block.level)} ${escapeMarkdown(block.heading)}`;
    if ('paragraph' in block) return escapeMarkdown(block.paragraph).replace(/^[+=-]|(?<=^\d+)[.)]/, '\\$&');
    if ('summary' in block)
      return [`**${escapeMarkdown(block.summary)}**`, ...block.blocks.map(render)].join('\n\n');
    if ('figures' in block) {
      const images = block.figures.map((figure) => [escapeMarkdown(figure.caption), linkTo(figure)]);
      return images.map(([caption, url]) => `${caption}:\n\n![${caption}](${url})`).join('\n\n');
    }
    const rule = block.columns.map((_, at) => (isNumeric(block, at) ? '--:' : '---'));
    const [header, ...body] = [block.columns, ...block.rows].map((cells) => cells.map(escapeMarkdown));
    return [header, rule, ...body].map((cells) => `| ${cells.join(' | ')} |`).join('\n');
  }
  return `${[`# ${escapeMarkdown(title)}`, ...blocks.map(render)].join('\n\n')}\n`;
}
