import { BertmcnError, type Message, sourceOf } from '../../errors.js';
import { loadTerminology, type Terminology, type TerminologyOptions } from '../../index.js';
import { notice, type Progress } from '../../progress.js';
import type { Context } from '../context.js';
import { refuseFlags, split } from '../flags/values.js';

/** Maps each flag that says how to read `--terminology` to its option of `loadTerminology`. */
const OPTIONS = {
  language: 'language',
  languageRefsets: 'languageRefsets',
  sources: 'sources',
  types: 'types',
  subtree: 'subtree',
  excludeSynonymTypes: 'excludeSynonymTypes',
  system: 'system',
  idColumn: 'idColumn',
  synonymsColumn: 'synonymsColumn',
  parentsColumn: 'parentsColumn',
  typesColumn: 'typesColumn',
  terminologyVersion: 'version',
  terminologyFormat: 'format',
  terminologyEncoding: 'encoding',
  terminologyDelimiter: 'delimiter',
  terminologySheet: 'sheet',
  terminologyHeader: 'header',
  terminologyNameColumn: 'nameColumn',
} as const;

type Name = keyof typeof OPTIONS;
export type TerminologyFlags = { [Flag in Name]?: TerminologyOptions[(typeof OPTIONS)[Flag]] } & {
  terminology?: string;
};

const NAMES = Object.keys(OPTIONS) as Name[];

/** Makes a message name the terminology's own flags, such as `--terminology-sheet` in place of `--sheet`. */
function withOwnFlags(holder: { message: string }): Message {
  const parts = sourceOf(holder).parts.map((part) => {
    if (typeof part === 'string' || part.type !== 'option') return part;
    return { ...part, name: NAMES.find((name) => OPTIONS[name] === part.name) ?? part.name };
  });
  return { parts };
}

/** Splits off the flags that say how to read `--terminology`. Reading is slow, so it is left until after the checks. */
export function takeTerminology<Flags extends TerminologyFlags>(
  { progress, reporter }: Context,
  flags: Flags,
): [read: () => Promise<Terminology | undefined>, rest: Omit<Flags, Name>] {
  const source = flags.terminology;
  const [taken, rest] = split(flags, NAMES);
  if (source === undefined) refuseFlags(taken, 'applies to --terminology. Give that too, or leave it out.');
  const options = Object.fromEntries(
    NAMES.filter((name) => name in taken).map((name) => [OPTIONS[name], taken[name]]),
  );
  const onProgress = (event: Progress) =>
    reporter.show(event.type === 'notice' ? notice(event.level, withOwnFlags(event)) : event);

  async function read(): Promise<Terminology | undefined> {
    if (source === undefined) return undefined;
    reporter.notice('info', `Reading ${source}.`);
    return loadTerminology(source, { ...options, ...progress, onProgress }).catch((error: unknown) => {
      throw error instanceof BertmcnError ? new BertmcnError(error.code, withOwnFlags(error)) : error;
    });
  }
  return [read, rest];
}
