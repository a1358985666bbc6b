// MACCROBAT's case reports: whether each sign and disease is denied, given its span.
import { extentOf } from '../../../lib/data/annotated/offsets.js';
import type { Span } from '../../../lib/data/annotated/types.js';
import type { AnnotateOptions } from '../../../lib/index.js';
import { overlapsOf } from '../../../lib/tasks/annotate/pairing.js';
import { scoresOf } from '../../../lib/tasks/shared/labelling/scores.js';
import { readJsonLines } from '../../medical/sources.js';
import { inContext, printMisses, printScores } from './report.js';
import { annotate, runPeer, sample, settings } from './settings.js';

interface Report {
  text: string;
  mentions: (Span & { negated: boolean })[];
}

/** The offsets count code points, which are UTF-16 units too in these reports. */
async function readReports(): Promise<Report[]> {
  type Line = { text: string; spans: { at: [number, number][]; type: string; polarity?: string }[] };
  const lines = await readJsonLines<Line>(settings.root, 'maccrobat/first-100.jsonl.gz');
  return sample(lines).map(({ text, spans }) => ({
    text,
    mentions: spans
      .filter(({ type }) => type === 'Sign_symptom' || type === 'Disease_disorder')
      .map(({ at, polarity }) => ({
        ...extentOf(at.map(([start, end]) => ({ start, end }))),
        negated: polarity === 'NEG',
      })),
  }));
}

/** A tagger that gives each post's own spans, and nothing else of its labels. */
export function givenSpans(posts: { text: string; mentions: Span[] }[]): AnnotateOptions['tagger'] {
  const spans = new Map(
    posts.map(({ text, mentions }) => [text, mentions.map(({ start, end }) => ({ start, end }))]),
  );
  return { predict: async (text) => ({ entities: spans.get(text) ?? [] }) };
}

function report(name: string, reports: Report[], denied: boolean[][]): void {
  const rows = reports.flatMap(({ text, mentions }, at) =>
    mentions.map((mention, index) => ({ text, mention, due: mention.negated, got: denied[at][index] })),
  );
  const given = rows.filter(({ got }) => got);
  const [expected, right] = [rows, given].map((some) => some.filter(({ due }) => due).length);
  printScores(name, scoresOf({ expected, given: given.length, right }));
  printMisses(
    rows
      .filter(({ due, got }) => due !== got)
      .map(({ text, mention, due }) => `${due ? 'missed' : 'wrong'}: ${inContext(text, mention)}`),
  );
}

/** A span for which `annotate` gives no mention counts as not denied. */
export async function denial(): Promise<void> {
  const reports = await readReports();
  const found = await annotate(reports, { tagger: givenSpans(reports) });
  const denied = reports.map(({ mentions }, at) => {
    const ofAnyKind = found[at].map(({ kind, ...mention }) => mention);
    return mentions.map((mention) => overlapsOf([mention], ofAnyKind).at(0)?.found.negated ?? false);
  });
  report('MACCROBAT: denial, given the span', reports, denied);
}

export async function medspacy(): Promise<void> {
  const reports = await readReports();
  const job = reports.map(({ text, mentions }) => ({
    text,
    spans: mentions.map(({ start, end }) => ({ start, end })),
  }));
  const denied = runPeer<boolean[][]>('denial', job);
  if (denied) report('MACCROBAT: denial, given the span, by medspaCy', reports, denied);
}
