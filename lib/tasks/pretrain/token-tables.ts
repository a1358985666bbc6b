import type { TokenEntry } from '../../data/token-entries.js';
import { BertmcnError, invalidCall, type Message, msg, option } from '../../errors.js';
import { inform } from '../../io/notices.js';
import { forEachPaced } from '../../io/pace.js';
import { findTokenTable, readTokenTable, withTokenTable } from '../../pretrained/semantic-types.js';
import { type ModelSource, openSource } from '../../pretrained/source.js';
import type { PretrainedEncoder } from '../../pretrained/types.js';
import type { ProgressOptions } from '../../progress.js';
import { loadTerminology, type TerminologySource } from '../../terminology/load.js';
import { exactNames } from '../../terminology/names.js';
import { TokenTable } from '../../tokenizer/token-table.js';
import { Vocabulary } from '../../tokenizer/vocabulary.js';

interface TableSource extends ProgressOptions {
  terminology?: TerminologySource;
  tokenTable?: string;
}

/** A single word of three or more characters. Shorter ones are too often an initial, a unit or a word like "in". */
const ONE_WORD = /^(?=.*\p{L})[\p{L}\p{M}\p{N}]{3,}$/u;

/** A field of the table cannot contain its separator or white space. */
function escapeField(text: string): string {
  return text.replace(/[|\s]+/g, '_');
}

/**
 * A token names a concept if it is a whole name of it: as written, in lower case or capitalized. An acronym counts
 * only as written, so "ALL" gives nothing in an uncased vocabulary. A preferred name wins over a synonym, and then
 * the terminology's first concept.
 */
async function tableOfTerminology(
  source: TerminologySource,
  pretrained: PretrainedEncoder,
  progress: ProgressOptions,
): Promise<TokenTable> {
  const { concepts, info } = await loadTerminology(source, progress);
  const vocabulary = await Vocabulary.of(pretrained);
  const isCased = pretrained.tokenizer.casing === 'cased';
  const [preferred, others]: TokenEntry[][] = [[], []];
  await forEachPaced(
    concepts,
    (concept) => {
      for (const name of exactNames(concept).filter((one) => ONE_WORD.test(one))) {
        const lower = name.toLowerCase();
        const isAcronym = name.length <= 5 && name === name.toUpperCase() && name !== lower;
        const forms = isAcronym
          ? isCased
            ? [name]
            : []
          : [name, lower, lower[0].toUpperCase() + lower.slice(1)];
        const facts = { concept: escapeField(concept.id), type: escapeField(concept.types?.[0] ?? '') };
        for (const token of new Set(forms))
          (name === concept.name ? preferred : others).push({ token, ...facts });
      }
    },
    progress.signal,
  );
  const candidates = [...preferred, ...others];
  const byToken = new Map<number, TokenEntry>();
  await forEachPaced(await vocabulary.singleTokens(candidates.map(({ token }) => token)), (id, index) => {
    if (id !== undefined && !byToken.has(id))
      byToken.set(id, { ...candidates[index], token: vocabulary.tokens[id] });
  });
  if (byToken.size === 0) {
    const cause = `No name in ${info.name ?? 'the terminology'} is a single token of ${pretrained.name}`;
    throw new BertmcnError('BAD_DATA', `${cause}. Give a terminology in the encoder's language.`);
  }
  const entries = [...byToken].sort(([a], [b]) => a - b).map(([, entry]) => entry);
  return TokenTable.over(entries, vocabulary, pretrained.config.vocabSize);
}

/** The table that the options name, if any. */
export async function givenTokenTable(
  pretrained: PretrainedEncoder,
  options: TableSource,
): Promise<TokenTable | undefined> {
  const { terminology, signal, onProgress } = options;
  if (terminology && options.tokenTable) {
    throw new BertmcnError(
      'INVALID_OPTION',
      msg`Give ${option('terminology')} or ${option('tokenTable')}, not both.`,
    );
  }
  if (terminology) return tableOfTerminology(terminology, pretrained, { signal, onProgress });
  return options.tokenTable ? readTokenTable(options.tokenTable, pretrained, signal) : undefined;
}

/** The table in the encoder's folder, if any. */
export async function ownTokenTable(
  source: ModelSource,
  pretrained: PretrainedEncoder,
  signal?: AbortSignal,
): Promise<TokenTable | undefined> {
  const file = await findTokenTable(source);
  return file === undefined ? undefined : readTokenTable(file, pretrained, signal);
}

/** The table that the options name, else the encoder's own. */
export async function chooseTokenTable(
  encoder: string,
  pretrained: PretrainedEncoder,
  options: TableSource,
): Promise<TokenTable | undefined> {
  const given = await givenTokenTable(pretrained, options);
  return given ?? ownTokenTable(await openSource(encoder, options), pretrained, options.signal);
}

/** Gives an encoder the type embeddings that `table` needs: its own where they fit, and else new ones, with a notice. */
export function applyTokenTable(
  pretrained: PretrainedEncoder,
  tables: { own?: TokenTable; next?: TokenTable },
  {
    semanticTypes,
    multiLabel,
    onProgress,
  }: { semanticTypes?: boolean; multiLabel?: boolean } & ProgressOptions,
): { pretrained: PretrainedEncoder; multiLabel: boolean } {
  const { own, next } = tables;

  const refuse = (cause: Message) => invalidCall('pretrain', msg`${cause}.`);
  const stored = pretrained.config.semanticTypes;
  if (!next && (semanticTypes || multiLabel || (stored > 0 && semanticTypes !== false))) {
    throw refuse(
      msg`semantic types and the multi-label loss need the tokens' concepts. Give ${option('terminology')} or ${option('tokenTable')}`,
    );
  }
  if (!next) {
    if (multiLabel === undefined)
      inform({ onProgress }, 'With no terminology or token table, this is plain masked LM.');
    return { pretrained: withTokenTable(pretrained, undefined, 0), multiLabel: false };
  }
  if (semanticTypes && next.types.length === 0)
    throw refuse(
      'none of the concepts that are single tokens has a semantic type. Use a terminology with types',
    );
  const shared = [...next.synonyms.values()].filter(({ length }) => length > 1).length;
  inform(
    { onProgress },
    `${next.synonyms.size} tokens name a concept, of ${next.types.length} semantic types. ${shared} of them share it with another token.`,
  );

  const rows = semanticTypes === false || next.types.length === 0 ? 0 : next.types.length + 1;
  // With no table of its own, an encoder is taken to have been trained with the given one.
  const fits = rows > 0 && rows <= stored && (!own || own.types.join('|') === next.types.join('|'));
  if (rows > 0 && !fits) {
    const why =
      stored > 0 ? 'has semantic-type embeddings for other types' : 'has no semantic-type embeddings';
    inform({ onProgress }, `${pretrained.name} ${why}, so they start afresh.`);
  }
  return {
    pretrained: withTokenTable(pretrained, next, fits ? stored : rows, !fits),
    multiLabel: multiLabel ?? true,
  };
}
