import { access, constants, mkdir, readdir } from 'node:fs/promises';
import { dirname, extname, join, parse } from 'node:path';
import { Readable } from 'node:stream';
import { writeChunks } from '../../data/tables/output.js';
import { BertmcnError, fileError } from '../../errors.js';
import { statIfExists } from '../../io/files.js';
import { checkOutputFile } from '../../io/output-file.js';
import type { Document } from './document.js';
import { toHtml } from './html.js';
import { toMarkdown } from './markdown.js';
import { SVG_START } from './plot.js';

export const REPORT_FORMATS = ['html', 'md', 'json'];

function formatOf(file: string): string {
  const format = extname(file).slice(1).toLowerCase().replace(/^htm$/, 'html');
  if (REPORT_FORMATS.includes(format)) return format;
  const message = `Cannot tell which format to write ${file} in. End its name with .html, .md or .json.`;
  throw new BertmcnError('INVALID_OPTION', message);
}

/** How an earlier report of each kind is recognized: by its title, or by the field after `version` in its JSON. */
const KINDS = {
  experiment: { title: 'Experiment report', field: 'studies' },
  model: { title: 'Evaluation', field: 'model' },
  embeddings: { title: 'Word embeddings', field: 'encoders' },
  summary: { title: 'Summary', field: 'by' },
};

function plotsFolder(file: string): string {
  return `${parse(file).name}-plots`;
}

async function checkPlots(folder: string): Promise<void> {
  const found = await statIfExists(folder);
  if (!found) return;
  if (!found.isDirectory()) {
    const message = `Will not write the plots to ${folder}: it is a file. Name another report.`;
    throw new BertmcnError('OUTPUT_REFUSED', message);
  }
  const names = await access(folder, constants.W_OK)
    .then(() => readdir(folder))
    .catch((error: unknown) => {
      throw fileError(error, 'write', folder);
    });
  for (const name of names.filter((one) => one.endsWith('.svg')))
    await checkOutputFile(join(folder, name), (head) => head.startsWith(SVG_START));
}

/** Fails early if `file` cannot be written, or if it exists and is not an earlier report of this kind. */
export async function checkReportFile(file: string, kind: keyof typeof KINDS): Promise<void> {
  const { title, field } = KINDS[kind];
  const format = formatOf(file);
  const earlier =
    format === 'json'
      ? new RegExp(`^\\{\\n  "version": ".*",\\n  "${field}": `)
      : new RegExp(`^(# |<!doctype html>[^]*<h1>)${title}[^]* by bertmcn \\d`);
  await checkOutputFile(file, (head) => earlier.test(head));
  if (format === 'md') await checkPlots(join(dirname(file), plotsFolder(file)));
}

function writeText(file: string, text: string): Promise<void> {
  return writeChunks(file, Readable.from([text]));
}

/** The file's extension picks the format. Markdown's plots go to a folder beside it, `NAME-plots`. */
export async function writeReport(file: string, document: Document, data: object): Promise<void> {
  const format = formatOf(file);
  if (format === 'json') return writeText(file, `${JSON.stringify(data, null, 2)}\n`);
  if (format === 'html') return writeText(file, toHtml(document));
  const folder = plotsFolder(file);
  const plots = new Map<string, string>();
  const markdown = toMarkdown(document, ({ name, svg }) => {
    const slug = name
      .toLowerCase()
      .replace(/[^a-z0-9]+/g, '-')
      .slice(-100);
    const unique = `${plots.has(`${slug}.svg`) ? `${slug}-${plots.size}` : slug}.svg`;
    plots.set(unique, svg);
    return `${encodeURIComponent(folder).replace(/[()]/g, '\\$&')}/${unique}`;
  });
  const place = join(dirname(file), folder);
  if (plots.size > 0) {
    await mkdir(place, { recursive: true }).catch((error: unknown) => {
      throw fileError(error, 'write', place);
    });
  }
  for (const [name, svg] of plots) await writeText(join(place, name), svg);
  await writeText(file, markdown);
}
