import { existsSync, readFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import test from 'ava';
import { packagePath } from '../../lib/io/paths.js';
import { PAGES } from './blocks.js';

const read = (path: string) => readFileSync(path, 'utf8');

/** The anchors that GitHub gives a page's headings. */
function anchorsOf(path: string): string[] {
  return [...read(path).matchAll(/^#+ (.*)/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );
}

test('every link in the docs leads to a file, and to a heading in it', (t) => {
  for (const page of PAGES.keys()) {
    const path = packagePath(page);
    for (const [link, file, anchor] of read(path).matchAll(/\]\((?!http)([^)#]*)#?([^)]*)\)/g)) {
      const target = file ? resolve(dirname(path), file) : path;
      t.true(existsSync(target) && (!anchor || anchorsOf(target).includes(anchor)), `${page}: ${link}`);
    }
  }
});

test('every source file that the docs name exists', (t) => {
  for (const page of PAGES.keys()) {
    for (const [, file] of read(packagePath(page)).matchAll(
      /`((?:lib|native|models|scripts|test)\/[\w./-]*)`/g,
    ))
      t.true(existsSync(packagePath(file)), `${page}: ${file}`);
  }
});
