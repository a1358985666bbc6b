import { originalCell, type Row, setCell } from '../row.js';
import { columnIndex } from './xml.js';

/** Cells of one column that show the value of the first. The lines count from 1. */
export interface MergedRange {
  column: number;
  first: number;
  last: number;
}

const MERGE_TAG = /<(?:\w{1,20}:)?mergeCell\s+ref=["']([A-Z]{1,3})(\d{1,7}):[A-Z]{1,3}(\d{1,7})["']/g;
/** More than any match of `MERGE_TAG` needs. */
const OVERLAP = 200;

/**
 * Finds the ranges that span several rows, in order. A sheet lists them after its rows, so this is a pass of its
 * own. It searches the text, which is many times faster than parsing it.
 */
export async function mergedRanges(xml: AsyncIterable<string>): Promise<MergedRange[]> {
  const ranges: MergedRange[] = [];
  let rest = '';
  for await (const chunk of xml) {
    const text = rest + chunk;
    let end = text.length - OVERLAP;
    for (const { 0: tag, 1: letters, 2: first, 3: last, index } of text.matchAll(MERGE_TAG)) {
      const range = { column: columnIndex(letters), first: Number(first), last: Number(last) };
      if (range.last > range.first) ranges.push(range);
      end = Math.max(end, index + tag.length);
    }
    rest = text.slice(Math.max(end, 0));
  }
  return ranges.sort((a, b) => a.first - b.first);
}

/**
 * Returns a function that takes a sheet's rows in order, and copies each merged cell down its range. A row with
 * no cell of its own stays blank, so that a tall header or title is not repeated.
 */
export function mergeFiller(ranges: MergedRange[]): (row: Row) => void {
  const open = new Map<number, { last: number; copyTo(row: Row): void }>();
  let next = 0;
  return (row) => {
    if (row.cells.length === 0) return;
    for (const [column, { last, copyTo }] of open) {
      if (row.line > last) open.delete(column);
      else copyTo(row);
    }
    for (; next < ranges.length && ranges[next].first <= row.line; next++) {
      const { column, first, last } = ranges[next];
      if (first < row.line || !row.cells[column]) continue;
      const [cell, isUncomputed] = [originalCell(row, column), row.uncomputed?.includes(column)];
      open.set(column, { last, copyTo: (below) => setCell(below, column, cell, isUncomputed) });
    }
  };
}
