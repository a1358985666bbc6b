// A post as a format's reader leaves it, and the tidying that all formats share.

import type { AnnotatedPost, LabelledMention, Span } from './types.js';

export interface DraftLabels extends Omit<LabelledMention, 'start' | 'end' | 'drugs'> {
  /** The mentions themselves, because their indices change. */
  drugs?: DraftMention[];
  /** It is no mention, but may be a drug's dose. */
  isDose?: boolean;
}

/** One with no `kind` is of a type that is ignored. */
export type DraftMention = Span & DraftLabels;

export interface Place {
  source: string;
  line: number;
}

export interface Draft extends Place {
  text: string;
  mentions: DraftMention[];
}

/** A mention's pieces in order and without whitespace at their ends. Those that only whitespace parts are joined. */
function tidyParts(text: string, mention: DraftMention): [number, number][] {
  const given = mention.parts ?? [[mention.start, mention.end]];
  const parts: [number, number][] = [];
  for (const [from, to] of given.toSorted((a, b) => a[0] - b[0])) {
    const quote = text.slice(from, to);
    const start = to - quote.trimStart().length;
    const [end, last] = [start + quote.trim().length, parts.at(-1)];
    if (start === end) continue;
    if (last && text.slice(last[1], start).trim() === '') last[1] = Math.max(last[1], end);
    else parts.push([start, end]);
  }
  return parts;
}

/** The labels of mentions that mark the same words. The first to give a label decides it, but all codes are right. */
function mergeLabels(same: DraftMention[]): Omit<DraftLabels, 'drugs'> {
  const entries = same
    .toReversed()
    .flatMap(({ start, end, parts, drugs, ...labels }) => Object.entries(labels))
    .filter(([, value]) => value !== undefined);
  const merged: Omit<DraftLabels, 'drugs'> = Object.fromEntries(entries);
  const ids = [...new Set(same.flatMap(({ concept }) => concept ?? []))];
  if (merged.concept !== undefined) merged.concept = ids.length > 1 ? ids : (ids[0] ?? null);
  if (merged.hypothetical) merged.uncertain = true;
  return merged;
}

/** Keeps the findings and drugs, trimmed, distinct and in the text's order. */
export function finishPost({ text, mentions, source, line }: Draft): AnnotatedPost & Place {
  const distinct = new Map<string, Span & { parts: [number, number][]; same: DraftMention[] }>();
  for (const mention of mentions) {
    const parts = mention.kind ? tidyParts(text, mention) : [];
    if (parts.length === 0) continue;
    const key = `${mention.kind} ${parts}`;
    const group = distinct.get(key) ?? {
      start: parts[0][0],
      end: parts[parts.length - 1][1],
      parts,
      same: [],
    };
    group.same.push(mention);
    distinct.set(key, group);
  }
  const groups = [...distinct.values()].sort((a, b) => a.start - b.start || a.end - b.end);
  const indices = new Map(groups.flatMap(({ same }, index) => same.map((mention) => [mention, index])));
  const finished = groups.map(({ start, end, parts, same }): LabelledMention => {
    const drugs = same.flatMap((mention) => mention.drugs ?? []).flatMap((drug) => indices.get(drug) ?? []);
    return {
      start,
      end,
      ...(parts.length > 1 && { parts }),
      ...mergeLabels(same),
      ...(same.some((mention) => mention.drugs) && { drugs: [...new Set(drugs)].sort((a, b) => a - b) }),
    };
  });
  return { text, mentions: finished, source, line };
}
