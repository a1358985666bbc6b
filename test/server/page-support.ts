// Drives the review page in a real Chromium.
import type { Page } from 'playwright-core';
import { openTable } from '../../lib/data/tables/table.js';
import { collect, scratchFile } from '../data/support.js';

export const shown = (page: Page, selector: string, text: string | RegExp) =>
  page.locator(selector).filter({ hasText: text }).first().waitFor();

/** The list's phrases, each with its number and status. */
export const listed = (page: Page) =>
  page.$$eval('#groups tr', (rows) =>
    rows.map((row) =>
      ['.words', '.number', '.status'].map((part) => row.querySelector(part).textContent).join('|'),
    ),
  );

/** Presses a key, and waits for the card to show `phrase`. */
export async function press(page: Page, key: string, phrase: string | RegExp): Promise<void> {
  await page.keyboard.press(key);
  await shown(page, '#phrase', phrase);
}

export async function drop(page: Page, name: string, content: string): Promise<void> {
  const dataTransfer = await page.evaluateHandle(
    ([name, content]) => {
      const files = new DataTransfer();
      files.items.add(new File([content], name));
      return files;
    },
    [name, content],
  );
  await page.dispatchEvent('body', 'drop', { dataTransfer });
}

/** Opens a file, and waits until it is the work on the screen. */
export async function openFile(page: Page, file: string): Promise<void> {
  const before = await page.locator('#jobs option').count();
  await page.setInputFiles('#file', file);
  await page.locator('#jobs option').nth(before).waitFor({ state: 'attached' });
  await page.locator('#panes').waitFor();
}

export async function saved(page: Page, kind: string): Promise<string> {
  const [download] = await Promise.all([page.waitForEvent('download'), page.click(`#download-${kind}`)]);
  const file = scratchFile(download.suggestedFilename());
  await download.saveAs(file);
  return file;
}

export async function downloaded(page: Page, kind: string) {
  const file = await saved(page, kind);
  const table = await openTable(file, { header: true });
  const { columns } = table;
  const rows = await collect(table.rows);
  const records = rows.map(({ cells }) =>
    Object.fromEntries(columns.map((name, at) => [name, cells[at] ?? ''])),
  );
  return { file, columns, rows, records };
}

/** Selects words of the post with the mouse, from the start of `first` to the end of `last`. */
export async function selectWords(page: Page, first: string, last = first): Promise<void> {
  const [from, to] = await page.$eval(
    '#post',
    (post, words) =>
      words.map((word) => {
        const node = [...post.children].find((child) => child.textContent.includes(word)).firstChild;
        const range = new Range();
        range.setStart(node, node.textContent.indexOf(word));
        range.setEnd(node, node.textContent.indexOf(word) + word.length);
        return range.getBoundingClientRect().toJSON();
      }),
    [first, last],
  );
  await page.mouse.move(from.left + 1, from.top + from.height / 2);
  await page.mouse.down();
  await page.mouse.move(to.right - 1, to.top + to.height / 2);
  await page.mouse.up();
}
