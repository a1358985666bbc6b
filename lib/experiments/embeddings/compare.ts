import { z } from 'zod';
import { BertmcnError, msg, option } from '../../errors.js';
import { LIMITS } from '../../limits.js';
import { type DeviceOptions, deviceOptionsShape } from '../../model/device.js';
import { disposeAll } from '../../model/shared.js';
import { parseOptions, progressOptionsShape } from '../../options.js';
import { PACKAGE } from '../../package.js';
import type { ProgressOptions } from '../../progress.js';
import { originOf, terminologySchema } from '../../tasks/index.js';
import { chooseTokenTable } from '../../tasks/pretrain/index.js';
import { loadTerminology, type TerminologySource } from '../../terminology/load.js';
import { TokenTable } from '../../tokenizer/token-table.js';
import { Random } from '../../training/random.js';
import { meanOf } from '../metrics/statistics.js';
import { checkReportFile, writeReport } from '../report/write.js';
import { WordSpace } from '../word-space.js';
import { embeddingsDocument } from './document.js';
import { PROJECTION_NEIGHBOURS, project } from './projection.js';
import { readSemanticGroups } from './semantic-groups.js';
import type { EmbeddingsReport, EncoderEmbeddings } from './types.js';

export interface EmbeddingsOptions extends Pick<DeviceOptions, 'threads'>, ProgressOptions {
  /** Presets, hub ids or folders, such as an encoder before and after `pretrain`. */
  encoders: string[];
  /** Words to list the neighbours of. Default: the six of the UmlsBERT paper. */
  words?: string[];
  /** Neighbours to list for each word, up to 100. Default 5. */
  topK?: number;
  /** Gives the tokens their concepts and types. */
  terminology?: TerminologySource;
  /** A file of `token|CUI|TUI` lines, in place of `terminology`. Default: that of the last encoder with one. */
  tokenTable?: string;
  /** NLM's `SemGroups.txt`, to colour the plot by semantic group. Without it, each type is a group. */
  semanticGroups?: string;
  /** A `.html`, `.md` or `.json` file for the report with its plots. */
  output?: string;
}

const PAPER_WORDS = ['feet', 'kidney', 'mass', 'bleeding', 'school', 'war'];
/** The plot shows at most this many tokens, because more dots would hide each other. */
const MAX_PROJECTED = 3000;

export const embeddingsSchema = z.strictObject({
  encoders: z.array(z.string().min(1)).min(1),
  words: z.array(z.string().trim().min(1).max(200)).min(1).default(PAPER_WORDS),
  topK: z.int().min(1).max(LIMITS.topK).default(5),
  terminology: terminologySchema,
  tokenTable: z.string().min(1).optional(),
  semanticGroups: z.string().min(1).optional(),
  output: z.string().min(1).optional(),
  threads: deviceOptionsShape.threads,
  ...progressOptionsShape,
});

function summarizeRanks(ranks: number[]): EncoderEmbeddings['sameConcept'] {
  if (ranks.length === 0) return undefined;
  const sorted = ranks.toSorted((a, b) => a - b);
  return {
    pairs: ranks.length,
    medianRank: (sorted[(ranks.length - 1) >> 1] + sorted[ranks.length >> 1]) / 2,
    meanReciprocalRank: meanOf(ranks.map((rank) => 1 / rank)),
    inTop10: meanOf(ranks.map((rank) => Number(rank <= 10))),
  };
}

async function projectGroups(
  space: WordSpace,
  { synonyms, types, typeOfToken }: TokenTable,
  groups: Map<string, string> | undefined,
  signal?: AbortSignal,
): Promise<Pick<EncoderEmbeddings, 'groupAgreement' | 'projection'>> {
  const typed = [...synonyms.keys()].filter((id) => typeOfToken[id] > 0).sort((a, b) => a - b);
  const ids = new Random(1, 'projected').sample(typed, MAX_PROJECTED);
  if (ids.length <= PROJECTION_NEIGHBOURS) return {};
  const names = ids.map((id) => types[typeOfToken[id] - 1]).map((type) => groups?.get(type) ?? type);
  const { vectors, nearest } = await space.inputVectors(ids, PROJECTION_NEIGHBOURS - 1);
  const places = await project(vectors, nearest, signal);
  return {
    groupAgreement: meanOf(
      nearest.flatMap((others, row) => others.map((other) => Number(names[other] === names[row]))),
    ),
    projection: ids.map((id, row) => ({
      word: space.vocabulary.wordOf(id) ?? space.vocabulary.tokens[id],
      group: names[row],
      x: Number(places[row][0].toFixed(3)),
      y: Number(places[row][1].toFixed(3)),
    })),
  };
}

/**
 * Compares encoders' input embeddings as the UmlsBERT paper does: some words' nearest neighbours and, with a token
 * table, how near the tokens of one concept are, and a UMAP plot by semantic group.
 *
 * @example
 * const { encoders } = await compareEmbeddings({ encoders: ['minilm', 'my-encoder'], output: 'embeddings.html' });
 */
export async function compareEmbeddings(options: EmbeddingsOptions): Promise<EmbeddingsReport> {
  const parsed = parseOptions('compareEmbeddings', embeddingsSchema, options);
  const { encoders, words, topK, tokenTable, output, signal, onProgress } = parsed;
  if (output) await checkReportFile(output, 'embeddings');
  const groups = parsed.semanticGroups ? await readSemanticGroups(parsed.semanticGroups, signal) : undefined;
  const terminology =
    parsed.terminology && (await loadTerminology(parsed.terminology, { signal, onProgress }));
  const spaces: WordSpace[] = [];
  await using _ = { [Symbol.asyncDispose]: () => disposeAll(...spaces) };
  for (const encoder of encoders)
    spaces.push(await WordSpace.open(encoder, { threads: parsed.threads, signal, onProgress }));
  const entries = spaces.findLast(({ ownTable }) => ownTable)?.ownTable?.entries;
  if (groups && !terminology && !tokenTable && !entries) {
    const message = msg`Semantic groups need the tokens' types. Give ${option('terminology')} or ${option('tokenTable')}.`;
    throw new BertmcnError('INVALID_OPTION', message, { option: 'semanticGroups' });
  }

  const report: EmbeddingsReport = { version: PACKAGE.version, encoders: [] };
  for (const [index, space] of spaces.entries()) {
    const { pretrained, vocabulary } = space;
    const table =
      terminology || tokenTable
        ? await chooseTokenTable(encoders[index], pretrained, { terminology, tokenTable, signal })
        : entries && (await TokenTable.over(entries, vocabulary, pretrained.config.vocabSize));
    const neighbours: EncoderEmbeddings['neighbours'] = [];
    for (const word of words) neighbours.push({ word, nearest: await space.nearest(word, topK) });
    report.encoders.push({
      encoder: originOf(pretrained),
      neighbours,
      ...(table && { sameConcept: summarizeRanks(await space.synonymRanks(table, signal)) }),
      ...(table && (await projectGroups(space, table, groups, signal))),
    });
  }
  if (output) await writeReport(output, embeddingsDocument(report), report);
  return report;
}
