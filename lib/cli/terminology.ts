import { BertmcnError, loadTerminology, type Terminology, type TerminologyOptions } from '../index.js';
import type { Progress } from '../progress.js';
import { type Context, split, wrongCall } from './context.js';
import { flagOf } from './messages.js';

/** `loadTerminology`'s options, by the names that their flags give them. */
const OPTIONS = {
  language: 'language',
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
export type TerminologyFlags = { [Flag in Name]?: TerminologyOptions[(typeof OPTIONS)[Flag]] };

/** Makes a message name the terminology's own flags, and not those of the other tables. */
function withOwnFlags(message: string): string {
  let text = message.replace('(--no-header)', '(--no-terminology-header)');
  for (const [name, option] of Object.entries(OPTIONS)) {
    text = text
      .replaceAll(`option '${option}'`, `option '${name}'`)
      .replaceAll(`(${flagOf(option)})`, `(${flagOf(name)})`);
  }
  return text.replaceAll(' nameColumn', ' terminologyNameColumn');
}

/** Takes out the flags that say how to read `--terminology`. It is read later, after the quick checks. */
export function takeTerminology<Flags extends TerminologyFlags & { terminology?: string }>(
  { progress, reporter }: Context,
  flags: Flags,
): [read: () => Promise<Terminology | undefined>, rest: Omit<Flags, Name>] {
  const source = flags.terminology;
  const [taken, rest] = split(flags, Object.keys(OPTIONS) as Name[]);
  const names = Object.keys(taken) as Name[];
  if (source === undefined && names.length > 0) {
    throw wrongCall(`${flagOf(names[0])} applies to --terminology. Give that too, or leave it out.`);
  }
  const options = Object.fromEntries(names.map((name) => [OPTIONS[name], taken[name]]));
  const onProgress = (event: Progress) =>
    reporter.show(event.type === 'notice' ? { ...event, message: withOwnFlags(event.message) } : event);

  async function read(): Promise<Terminology | undefined> {
    if (source === undefined) return undefined;
    reporter.notice('info', `Reading ${source}.`);
    return loadTerminology(source, { ...options, ...progress, onProgress }).catch((error: unknown) => {
      throw error instanceof BertmcnError ? new BertmcnError(error.code, withOwnFlags(error.message)) : error;
    });
  }
  return [read, rest];
}
