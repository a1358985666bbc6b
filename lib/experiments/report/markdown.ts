import { type Block, type Document, type Figure, isNumeric, plain } from './document.js';

/** Also breaks what renderers turn into links unasked, and the marks that would close a heading. */
function inert(text: string): string {
  return plain(text).replace(/[\\`*_[\]<>|&~$@#]|:(?=\/\/)|(?<=www)\./gi, '\\$&');
}

/** `linkTo` is given each figure, and says where it will be. */
export function toMarkdown({ title, blocks }: Document, linkTo: (figure: Figure) => string): string {
  function render(block: Block): string {
    if ('heading' in block) return `${'#'.repeat(block.level)} ${inert(block.heading)}`;
    if ('paragraph' in block) return inert(block.paragraph).replace(/^[+=-]|(?<=^\d+)[.)]/, '\\$&');
    if ('summary' in block) return [`**${inert(block.summary)}**`, ...block.blocks.map(render)].join('\n\n');
    if ('figures' in block) {
      return block.figures
        .map((figure) => `${inert(figure.caption)}:\n\n![${inert(figure.caption)}](${linkTo(figure)})`)
        .join('\n\n');
    }
    const rule = block.columns.map((_, at) => (isNumeric(block, at) ? '--:' : '---'));
    const rows = [block.columns.map(inert), rule, ...block.rows.map((cells) => cells.map(inert))];
    return rows.map((cells) => `| ${cells.join(' | ')} |`).join('\n');
  }
  return `${[`# ${inert(title)}`, ...blocks.map(render)].join('\n\n')}\n`;
}
