import type { Option } from 'commander';
import type { Context } from '../context.js';

/** A command's help and flags. Its `command.ts` defines this, and imports nothing heavy, so that `--help` is fast. */
export interface CommandDefinition {
  description: string;
  /** The help of each positional argument, keyed in commander's syntax: `<required>`, `[optional]`, `[many...]`. */
  arguments?: Record<string, string>;
  flags: (Option | Option[])[];
  /** Adds `--device`, `--threads` and `--quiet`. */
  runsModel?: boolean;
  /** Imports the command's `action.ts`. The action receives the positional arguments, and then the flags. */
  load(): Promise<{ action(context: Context, ...values: unknown[]): Promise<void> }>;
}
