import type { Pair } from '../../data/pairs.js';
import { forEachPaced } from '../../io/pace.js';
import { semanticTypesOf } from '../../model/encoder.js';
import type { Sequence, SequenceFormat } from '../shared/labelling/sequences.js';

/** `[CLS] first [SEP] second [SEP]`. RoBERTa and MPNet have two separators between. The longer text is cut first. */
export async function encodePairs(
  pairs: Pair[],
  { pretrained, maxTokens }: SequenceFormat,
): Promise<(Sequence & { truncated: boolean })[]> {
  const { tokenizer, config } = pretrained;
  const typeOfToken = semanticTypesOf(pretrained);
  const [open, close] = tokenizer.boundaryIds;
  const between = config.architecture === 'bert' ? [] : [close];
  const room = maxTokens - 3 - between.length;
  const pieces = await tokenizer.split(
    pairs.flatMap(({ first, second }) => [first, second]),
    room,
  );
  const sequences: (Sequence & { truncated: boolean })[] = [];
  await forEachPaced(pairs, (_, index) => {
    const [first, second] = [pieces[2 * index], pieces[2 * index + 1]];
    const half = first.length > second.length ? Math.ceil(room / 2) : Math.floor(room / 2);
    const kept = Math.min(first.length, Math.max(half, room - second.length));
    const start = [open, ...first.slice(0, kept), close];
    const ids = [...start, ...between, ...second.slice(0, room - kept), close];
    sequences.push({
      ids,
      segments:
        config.architecture === 'bert' && config.typeVocabSize > 1
          ? ids.map((_, at) => Number(at >= start.length))
          : undefined,
      semanticTypes: typeOfToken && ids.map((id) => typeOfToken[id]),
      truncated: first.length + second.length > room,
    });
  });
  return sequences;
}
