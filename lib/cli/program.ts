// To add a command, give it a folder under commands/ with a command.ts and an action.ts, and list it in COMMANDS.
import { Command } from 'commander';
import { PACKAGE } from '../package.js';
import { annotate } from './commands/annotate/command.js';
import { audit } from './commands/audit/command.js';
import { calibrate } from './commands/calibrate/command.js';
import { compare } from './commands/compare/command.js';
import type { CommandDefinition } from './commands/definition.js';
import { distill } from './commands/distill/command.js';
import { doctor } from './commands/doctor/command.js';
import { embeddings } from './commands/embeddings/command.js';
import { evaluate } from './commands/evaluate/command.js';
import { experiment } from './commands/experiment/command.js';
import { matches } from './commands/matches/command.js';
import { predict } from './commands/predict/command.js';
import { pretrain } from './commands/pretrain/command.js';
import { serve } from './commands/serve/command.js';
import { setup } from './commands/setup/command.js';
import { suggest } from './commands/suggest/command.js';
import { summarize } from './commands/summarize/command.js';
import { train } from './commands/train/command.js';
import { trainEncoder } from './commands/train-encoder/command.js';
import { update } from './commands/update/command.js';
import { worker } from './commands/worker/command.js';
import type { Context } from './context.js';
import { addFlags } from './flags/builders.js';
import { deviceFlags } from './flags/groups.js';
import { escapeControls } from './terminal/text.js';

/** The commands by name, in the order of the help. */
const COMMANDS = {
  train,
  predict,
  annotate,
  summarize,
  evaluate,
  calibrate,
  update,
  suggest,
  audit,
  compare,
  distill,
  matches,
  'train-encoder': trainEncoder,
  pretrain,
  experiment,
  serve,
  worker,
  embeddings,
  setup,
  doctor,
};

function define(command: Command, definition: CommandDefinition, context: Context): void {
  const { reporter } = context;
  command.description(definition.description).showHelpAfterError(`See "bertmcn ${command.name()} --help".`);
  for (const [name, help] of Object.entries(definition.arguments ?? {})) command.argument(name, help);
  addFlags(command, definition.flags.flat());
  if (definition.runsModel) {
    addFlags(command, deviceFlags());
    command.option('-q, --quiet', 'show no progress, only warnings and errors').hook('preAction', () => {
      reporter.quiet = command.opts().quiet === true;
      delete command.opts().quiet;
    });
  }
  command.action(async () => {
    reporter.argumentNames = command.registeredArguments.map((argument) => argument.name());
    const { action } = await definition.load();
    await action(context, ...command.processedArgs, command.opts());
  });
}

export function createProgram(context: Context): Command {
  const { stdout, stderr } = context.streams;
  const program = new Command('bertmcn')
    .description(PACKAGE.description)
    .version(PACKAGE.version, '-v, --version', 'print the version')
    .enablePositionalOptions()
    .exitOverride()
    .configureOutput({
      writeOut: (help) => stdout.write(help),
      writeErr: (message) => stderr.write(escapeControls(message)),
    })
    .addHelpText('after', '\nTry: bertmcn predict medical "head spinning a little"');
  for (const [name, definition] of Object.entries(COMMANDS))
    define(program.command(name), definition, context);
  return program;
}
