// PHEE's sentences from case reports: each effect of an adverse event, with each of the event's drugs.
import { extentOf } from '../../../lib/data/annotated/offsets.js';
import { type Marked, oneToOne, overlapsOf, wordsOf } from '../../../lib/tasks/annotate/pairing.js';
import { scoresOf } from '../../../lib/tasks/shared/labelling/scores.js';
import { readJsonLines } from '../../medical/sources.js';
import { looseScores, printMisses, printScores } from './report.js';
import { annotate, sample, settings } from './settings.js';

/** Each of an argument's entities is a list of pieces. */
interface Argument {
  text: string[][];
  start: number[][];
}

interface Sentence {
  context: string;
  annotations: { events: { event_type: string; Effect?: Argument; Treatment?: { Drug?: Argument } }[] }[];
}

type Link = [reaction: Marked, drug: Marked];

const NONE: Argument = { text: [], start: [] };

function mentionsOf({ text, start }: Argument, kind: Marked['kind']): Marked[] {
  return start.map((starts, at) => {
    const pieces = starts.map((start, piece) => ({ start, end: start + text[at][piece].length }));
    return { ...extentOf(pieces), parts: pieces.map(({ start, end }) => [start, end]), kind };
  });
}

function linksOf({ annotations }: Sentence): Link[] {
  const links = annotations[0].events
    .filter((event) => event.event_type === 'Adverse_event')
    .flatMap(({ Effect, Treatment }) =>
      mentionsOf(Effect ?? NONE, 'finding').flatMap((effect) =>
        mentionsOf(Treatment?.Drug ?? NONE, 'drug').map((drug): Link => [effect, drug]),
      ),
    );
  return [...new Map(links.map((link) => [JSON.stringify(link), link])).values()];
}

const isMatch = (a: Link, b: Link) => [0, 1].every((end) => overlapsOf([a[end]], [b[end]]).length > 0);

export async function phee(): Promise<void> {
  const sentences = sample(await readJsonLines<Sentence>(settings.root, 'phee/dev.jsonl'));
  const posts = sentences.map((sentence) => ({ text: sentence.context, links: linksOf(sentence) }));
  const annotated = await annotate(posts, { kinds: ['finding', 'drug'] });
  const counts = { expected: 0, given: 0, right: 0 };
  const matches: { expected: Link; found: Link }[] = [];
  const misses: string[] = [];
  for (const [at, { text, links }] of posts.entries()) {
    const given = annotated[at]
      .filter(({ role }) => role === 'reaction')
      .flatMap((reaction) => reaction.drugs.map((drug): Link => [reaction, annotated[at][drug]]));
    const own = links.flatMap((expected) =>
      given.filter((found) => isMatch(expected, found)).map((found) => ({ expected, found })),
    );
    matches.push(...own);
    counts.expected += links.length;
    counts.given += given.length;
    counts.right += oneToOne(own).length;
    const matched = new Set(own.flatMap(({ expected, found }) => [expected, found]));
    const faults = Object.entries({ missed: links, wrong: given }).flatMap(([fault, some]) =>
      some
        .filter((link) => !matched.has(link))
        .map((link) => `${fault} [${link.map((end) => wordsOf(text, end)).join(' / ')}]`),
    );
    if (faults.length > 0) misses.push(`${faults.join(', ')}: ${text}`);
  }
  printScores('PHEE: a reaction tied to its drug, by overlap, one to one', scoresOf(counts));
  // PHEE often marks a list of reactions as one effect.
  printScores('PHEE: a reaction tied to its drug, by any overlap', looseScores(matches, counts));
  printMisses(misses);
}
