import type { Random } from './random.js';

/** Shorter words turn into other words too easily. */
const SHORTEST_MISSPELT = 5;

/** Makes one typing error in a long word: a letter is lost, doubled, or swapped with the next. */
export function misspell(text: string, random: Random): string {
  const words = [...text.matchAll(/\p{L}+/gu)].filter(([word]) => word.length >= SHORTEST_MISSPELT);
  if (words.length === 0) return text;
  const { 0: word, index } = words[random.below(words.length)];
  const letters = [...word];
  const at = 1 + random.below(letters.length - 2);
  const [letter, next] = letters.slice(at);
  letters.splice(at, 2, ...[[next], [letter, letter, next], [next, letter]][random.below(3)]);
  return text.slice(0, index) + letters.join('') + text.slice(index + word.length);
}

/** The text without one of its words, if it has enough to spare one. */
export function dropWord(text: string, random: Random, minWords = 4): string {
  const words = text.split(' ');
  return words.length < minWords ? text : words.toSpliced(random.below(words.length), 1).join(' ');
}

/** The start of one text and the end of another. */
export function splice(first: string, second: string, random: Random): string {
  const [start, end] = [first.split(' '), second.split(' ')];
  return [...start.slice(0, 1 + random.below(start.length)), ...end.slice(random.below(end.length))].join(
    ' ',
  );
}

/** Misspells a word with the probability `rate`, and drops one with the same. */
export function addNoise(text: string, rate: number, random: Random): string {
  if (rate === 0) return text;
  const draw = () => random.integer() < rate * 2 ** 32;
  const shortened = draw() ? dropWord(text, random) : text;
  return draw() ? misspell(shortened, random) : shortened;
}
