/** Estimates a text's token count, so that batches can be sized before tokenizing. */
export function estimateTokens(text: string, maxTokens: number): number {
  return Math.min(maxTokens, 2 + Math.ceil(Buffer.byteLength(text) / 4));
}

/** Splits items, in order, into batches of about `budget` tokens. */
export function* batchesOf<Item extends { text: string }>(
  items: Iterable<Item>,
  budget: number,
  maxTokens: number,
): Iterable<Item[]> {
  let batch: Item[] = [];
  let tokens = 0;
  for (const item of items) {
    batch.push(item);
    tokens += estimateTokens(item.text, maxTokens);
    if (tokens < budget) continue;
    yield batch;
    batch = [];
    tokens = 0;
  }
  if (batch.length > 0) yield batch;
}
