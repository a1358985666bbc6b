// CADEC's forum posts: findings, their codes, drugs, and how many posts the watchlist flags.
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { type PlacedPost, readPosts } from '../../../lib/data/annotated/posts.js';
import type { FoundMention, LabelledMention, Terminology } from '../../../lib/index.js';
import { scorePosts } from '../../../lib/tasks/annotate/evaluate.js';
import { overlapsOf } from '../../../lib/tasks/annotate/pairing.js';
import { readHpo } from '../../medical/sources.js';
import { hpoIdsOfSnomed, tuningPostNames } from '../medical/sets.js';
import { describeMiss, inContext, looseScores, printMisses, printScores, printShare } from './report.js';
import { annotate, sample, settings, sharedModel } from './settings.js';

/** The quarter of the posts that may be tuned on. ADR, Disease, Symptom and Finding are all findings. */
export async function readCadecPosts(most?: number): Promise<PlacedPost[]> {
  const names = await tuningPostNames(settings.cadec);
  const files = sample(names, most).flatMap((name) => [
    join(settings.cadec, 'text', `${name}.txt`),
    join(settings.cadec, 'original', `${name}.ann`),
  ]);
  return readPosts(files);
}

/** A post's coded spans. A line is `TT1 TAB code | name | + code | name | start end;start end TAB text`. */
async function readSnomedSpans({ source }: PlacedPost): Promise<(LabelledMention & { codes: string[] })[]> {
  const lines = await readFile(source.replace(/original(?=[\\/][^\\/]+$)/, 'sct'), 'latin1');
  return lines.split('\n').flatMap((line) => {
    const field = line.split('\t')[1] ?? '';
    const offsets = /\d+ \d+(;\d+ \d+)*\s*$/.exec(field)?.[0].match(/\d+/g)?.map(Number);
    if (!offsets) return [];
    const parts = offsets.flatMap((start, at): [number, number][] =>
      at % 2 ? [] : [[start, offsets[at + 1]]],
    );
    return {
      start: Math.min(...offsets),
      end: Math.max(...offsets),
      parts,
      codes: field.match(/\d{6,}/g) ?? [],
    };
  });
}

/** A finding gets its code if any mention that overlaps it is answered with that code. */
async function scoreCodes(
  posts: PlacedPost[],
  found: FoundMention[][],
  terminology: Terminology,
): Promise<void> {
  const hpo = await readHpo(settings.root);
  const hpoIdsOf = hpoIdsOfSnomed(hpo);
  const parentsOf = (id: string) => hpo.get(id)?.parents ?? [];
  const rows = [];
  for (const [at, post] of posts.entries()) {
    for (const span of await readSnomedSpans(post)) {
      const ids = span.codes.flatMap(hpoIdsOf);
      if (ids.length === 0) continue;
      const mentions = overlapsOf([span], found[at]).map((overlap) => overlap.found);
      const answers = mentions.flatMap(({ concept }) => concept?.id ?? []);
      const isExact = ids.some((id) => answers.includes(terminology.get(id)?.id ?? id));
      const isStep = ids.some((id) =>
        answers.some((got) => parentsOf(id).includes(got) || parentsOf(got).includes(id)),
      );
      const got = mentions.map(
        ({ concept, candidates }) => concept?.name ?? `unsure (${candidates[0]?.concept.name})`,
      );
      const miss = `expected ${ids.map((id) => hpo.get(id)?.name).join(' or ')}, got ${got.join(', ') || 'no mention'}: ${inContext(post.text, span)}`;
      rows.push({ isFound: mentions.length > 0, isExact, isNear: isExact || isStep, miss });
    }
  }
  const parts = { all: rows, 'those found': rows.filter(({ isFound }) => isFound) };
  for (const [name, some] of Object.entries(parts)) {
    printShare(`CADEC: codes in HPO, right or a step away, of ${name}`, some, ({ isNear }) => isNear);
    printShare(`CADEC: codes in HPO, right, of ${name}`, some, ({ isExact }) => isExact);
  }
  printMisses(rows.filter(({ isNear }) => !isNear).map(({ miss }) => miss));
}

export async function cadec(): Promise<void> {
  const posts = await readCadecPosts();
  const found = await annotate(posts, { kinds: ['finding', 'drug'] });
  const { terminology } = await sharedModel();
  const { spans } = await scorePosts(posts, found, { terminology });
  const textOf = new Map(posts.map(({ source, text }) => [source, text]));
  const overlaps = posts.flatMap(({ mentions }, at) => overlapsOf(mentions, found[at]));
  for (const [kind, { overlap, exact }] of Object.entries(spans)) {
    const matches = overlaps.filter((match) => match.found.kind === kind);
    const given = found.flat().filter((mention) => mention.kind === kind).length;
    printScores(`CADEC: ${kind}s, by overlap, one to one`, overlap);
    printScores(
      `CADEC: ${kind}s, by any overlap`,
      looseScores(matches, { expected: overlap.support, given }),
    );
    printScores(`CADEC: ${kind}s, exact`, exact);
    printMisses(overlap.misses.map((miss) => describeMiss(textOf.get(miss.source) ?? '', miss)));
  }
  await scoreCodes(posts, found, terminology);

  // CADEC does not mark serious events, so only a reader can say which of these are flagged wrongly.
  const watched = found.map((mentions) => mentions.filter((mention) => mention.watched));
  printShare('CADEC: posts with a watched mention', watched, (mentions) => mentions.length > 0);
  printMisses(
    posts.flatMap(({ text }, at) =>
      watched[at].map(
        (mention) => `post ${at + 1}, ${mention.concept?.name ?? 'no code'}: ${inContext(text, mention)}`,
      ),
    ),
  );
}
