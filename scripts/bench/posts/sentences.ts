// The model-labelled sentences of test/fixtures/posts. Its README says which may have their misses read.
import type { AnnotatedPost, LabelledMention } from '../../../lib/index.js';
import { packagePath } from '../../../lib/io/paths.js';
import { readText } from '../../medical/sources.js';
import { givenSpans } from './denial.js';
import { describeMiss, printMisses, printScores, printShare } from './report.js';
import { annotate, SEARCH, sample, settings, sharedModel } from './settings.js';

/** A mention is `[text|concept's name|flags]`. */
function parseLine(line: string): AnnotatedPost {
  const mentions: LabelledMention[] = [];
  let removed = 0;
  const text = line.replace(/\[([^|\]]+)\|[^|\]]+\|?(\w*)\]/g, (all, quote, flags, place) => {
    mentions.push({
      start: place - removed,
      end: place - removed + quote.length,
      negated: flags.includes('n'),
      uncertain: flags.includes('u'),
      historical: flags.includes('h'),
      subject: flags.includes('f') ? 'family' : flags.includes('o') ? 'other' : 'patient',
    });
    removed += all.length - quote.length;
    return quote;
  });
  return { text, mentions };
}

async function readSentences(file: string): Promise<AnnotatedPost[]> {
  const text = await readText(packagePath('test', 'fixtures', 'posts'), file);
  return sample(text.trim().split('\n')).map(parseLine);
}

/** The attributes, given the spans, beside those that the cue rules give. check.txt has the plain sentences. */
export async function sentences(): Promise<void> {
  const model = await sharedModel();
  for (const file of ['check.txt', 'blind.txt']) {
    const posts = await readSentences(file);
    const tagger = givenSpans(posts);
    const own = await model.evaluate(posts, { tagger, ...settings.options });
    const rules = await model.evaluate(posts, { tagger, ...SEARCH });
    for (const name of ['negated', 'uncertain', 'historical', 'subject'] as const) {
      const [scores, byRules] = [own.attributes[name], rules.attributes[name]];
      if (!scores || !byRules) continue;
      printScores(`${file}: ${name}, given the span`, scores);
      printScores(`${file}: ${name}, given the span, by the cue rules`, byRules);
      if (file !== 'blind.txt')
        printMisses(scores.misses.map((miss) => describeMiss(posts[miss.line - 1].text, miss)));
    }
  }
}

export async function errands(): Promise<void> {
  const found = await annotate(await readSentences('errands.txt'));
  printShare('errands.txt: messages with a coded finding, of which none should have one', found, (mentions) =>
    mentions.some(({ kind, concept }) => kind === 'finding' && concept !== null),
  );
}
