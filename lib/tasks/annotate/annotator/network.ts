// Runs the annotator's encoder and heads over the windows of texts.
import type { Encoder, Readout } from '../../../model/encoder.js';
import type { WordPositions } from '../../../model/heads.js';
import type { Precision, Tokens } from '../../../model/types.js';
import { packSequences, type SequenceFormat } from '../../shared/labelling/sequences.js';
import { type Window, type Windowed, windowsOf } from '../../shared/labelling/windows.js';
import { type AnnotatorHeads, CLASSIFIERS, type Classifier, POINTERS, type Pointer } from './heads.js';

export interface Network {
  encoder: Encoder;
  heads: AnnotatorHeads;
  precision: Precision;
}

/** A head's row for one of the words that a window reads: probabilities, or a pointer's logit for each of those words. */
export type WindowOutput = (head: Classifier | Pointer, word: number) => Float32Array;

/** A tokenizer drops line breaks, so the annotator reads them as this word. */
const LINE_BREAK = '¶';
/** It knows none, and an unknown token in a mention would hide that. */
const EMOJI = /\p{Emoji_Presentation}/gu;

/** `text` must be clean. */
export function annotatorWindows(
  text: string,
  format: SequenceFormat,
  cuts?: Set<number>,
): Promise<Windowed> {
  return windowsOf(
    text.replaceAll('\n', LINE_BREAK).replace(EMOJI, ({ length }) => ' '.repeat(length)),
    format,
    cuts,
  );
}

export function packWindows(windows: Window[]): { tokens: Tokens; words: WordPositions } {
  const sequences = windows.map((window) => ({ ...window, positions: window.starts }));
  const { tokens, positions = new Int32Array() } = packSequences(sequences);
  return { tokens, words: { positions, counts: Int32Array.from(windows, ({ starts }) => starts.length) } };
}

export async function runWindows(
  { encoder, heads, precision }: Network,
  windows: Window[],
): Promise<WindowOutput[]> {
  const { tokens, words } = packWindows(windows);
  const readouts: Record<string, Readout<Float32Array>> = Object.fromEntries([
    ...CLASSIFIERS.map((name) => [name, heads[name].probabilities(words.positions)]),
    ...POINTERS.map((name) => [name, heads[name].logits(words)]),
  ]);
  const outputs = await encoder.predict<Record<string, Float32Array>>(tokens, precision, readouts);
  let rows = 0;
  return windows.map(({ from, to }) => {
    const offset = rows - from;
    rows += to - from;
    return (head, word) => {
      const width = outputs[head].length / words.positions.length;
      return outputs[head].subarray((offset + word) * width, (offset + word + 1) * width);
    };
  });
}
