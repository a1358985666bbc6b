// Reads our own training text, whose format models/annotator/text/README.md describes.
import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Span } from '../../lib/data/annotated/types.js';
import { dataError } from '../../lib/errors.js';
import { packagePath } from '../../lib/io/paths.js';
import type { TrainingMention, TrainingPost } from '../../lib/tasks/annotate/annotator/targets.js';

/** A stretch of a passage. One with `tags` is a mention or a dose. */
export interface Piece {
  text: string;
  tags?: string[];
  /** What follows `=`. */
  completed?: string;
  /** What follows `~`. */
  longForm?: string;
  /** It has been given another name, which may be that of a serious event. */
  isSwapped?: boolean;
}

const FOLDER = packagePath('models', 'annotator', 'text');
const MARK = /(\{[^{}]+\})/;
const TAG =
  /^(neg|unc|hyp|hist|fam|oth|mild|mod|sev|ongoing|improving|resolved|fatal|serious|[ri](\d+(,\d+)*)?|([DC]|dose)\d+)$/;
const SEVERITIES = { mild: 'mild', mod: 'moderate', sev: 'severe' } as const;
const OUTCOMES = ['ongoing', 'improving', 'resolved', 'fatal'] as const;
const WORD = /[\p{L}\p{N}]+/gu;

function parsePiece(written: string): Piece {
  const [, text, tags = '', sign, words] = /^\{([^|]+)(?:\|([^=~]*)(?:([=~])(.*))?)?\}$/s.exec(written) ?? [];
  if (text === undefined) return { text: written };
  return {
    text,
    tags: tags.split(' ').filter(Boolean),
    ...(sign && { [sign === '=' ? 'completed' : 'longForm']: words }),
  };
}

/** The passages of the first stage, or with `'hard'` those of the second. */
export async function readPassages(subfolder: '' | 'hard' = ''): Promise<Piece[][]> {
  const passages: Piece[][] = [];
  for (const name of (await readdir(join(FOLDER, subfolder)))
    .filter((file) => file.endsWith('.txt'))
    .sort()) {
    for (const [index, line] of (await readFile(join(FOLDER, subfolder, name), 'utf8'))
      .split('\n')
      .entries()) {
      if (line.trim() === '' || line.startsWith('#')) continue;
      const pieces = line.replaceAll('\\n', '\n').split(MARK).map(parsePiece);
      const wrong = pieces.find(
        ({ text, tags = [] }) => /[{}]/.test(text) || !tags.every((tag) => TAG.test(tag)),
      );
      if (wrong) throw dataError(name, index + 1, `'${wrong.text}' has a stray brace or an unknown tag.`);
      passages.push(pieces);
    }
  }
  return passages;
}

/** The numbers after a tag's letters, or `undefined` if the piece has no such tag. */
export function numbersOf({ tags = [] }: Piece, letters: RegExp): string[] | undefined {
  const tag = tags.find((one) => letters.test(one.replace(/[\d,]+$/, '')));
  return tag === undefined ? undefined : (tag.match(/\d+/g) ?? []);
}

/** The nearest place of each word that completes a mention and is not its own. */
function contextOf(text: string, mention: Piece & Span): Span[] {
  const own = new Set(mention.text.toLowerCase().match(WORD));
  const wanted = (mention.completed?.toLowerCase().match(WORD) ?? []).filter((word) => !own.has(word));
  const words = [...text.matchAll(WORD)].map(({ 0: word, index }) => ({
    word: word.toLowerCase(),
    start: index,
    end: index + word.length,
  }));
  const distance = ({ start, end }: Span) => Math.max(start - mention.end, mention.start - end);
  return wanted.flatMap((one) =>
    words
      .filter(({ word }) => word === one)
      .sort((a, b) => distance(a) - distance(b))
      .slice(0, 1)
      .map(({ start, end }) => ({ start, end })),
  );
}

export function toPost(pieces: Piece[]): TrainingPost {
  let text = '';
  const placed = pieces.map((piece) => {
    text += piece.text;
    return { ...piece, start: text.length - piece.text.length, end: text.length };
  });
  const drugOf = (piece: Piece) => numbersOf(piece, /^[DC]$/)?.[0];
  const marked = placed.filter((piece) => piece.tags && !numbersOf(piece, /^dose$/));
  /** A dose belongs to the nearest mention of its drug. */
  const doses = new Map(
    placed.map((dose) => {
      const number = numbersOf(dose, /^dose$/)?.[0];
      const owners = marked.filter((piece) => number && drugOf(piece) === number);
      return [
        owners.sort((a, b) => Math.abs(a.end - dose.start) - Math.abs(b.end - dose.start))[0],
        dose.text,
      ];
    }),
  );
  const mentions = marked.map((piece): TrainingMention => {
    const has = (tag: string) => piece.tags?.includes(tag) === true;
    const common = {
      start: piece.start,
      end: piece.end,
      negated: has('neg'),
      uncertain: has('unc') || has('hyp'),
      hypothetical: has('hyp'),
      historical: has('hist') || has('resolved'),
      subject: has('fam') ? ('family' as const) : has('oth') ? ('other' as const) : ('patient' as const),
      isSerious: piece.isSwapped && !drugOf(piece) ? undefined : has('serious'),
    };
    if (drugOf(piece))
      return { ...common, kind: 'drug', isClass: !numbersOf(piece, /^D$/), dose: doses.get(piece) };
    const [reaction, indication] = [numbersOf(piece, /^r$/), numbersOf(piece, /^i$/)];
    const numbers = reaction ?? indication;
    return {
      ...common,
      kind: 'finding',
      role: reaction ? 'reaction' : indication ? 'indication' : null,
      drugs: numbers && [...marked.keys()].filter((index) => numbers.includes(drugOf(marked[index]) ?? '')),
      severity: Object.entries(SEVERITIES).find(([tag]) => has(tag))?.[1] ?? null,
      outcome: OUTCOMES.find(has) ?? null,
      context: contextOf(text, piece),
    };
  });
  return { text, mentions };
}
