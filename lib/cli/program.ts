import { Command, type Option } from 'commander';
import { PACKAGE } from '../package.js';
import { annotateFlags } from './annotate-flags.js';
import type { Context } from './context.js';
import { experimentFlags } from './experiment-flags.js';
import * as flags from './flags.js';
import { pretrainFlags } from './pretrain-flags.js';
import { queueFlags, workerFlags } from './queue-flags.js';
import { serveFlags } from './serve-flags.js';
import { escapeControls } from './text.js';
import { resumeFlags, trainFlags } from './train-flags.js';

const { group, list, number, text, toggle } = flags;

const MODEL = "a saved model's folder, or starter";
const ANY_MODEL = "a saved model's folder, starter, or a TorchScript file";
const OR_ID = '; with --redis, also its id';
const LABELLED = 'labelled phrases: CSV, TSV, JSON Lines or xlsx';

function resultFlags(): Option[] {
  return [
    text('-i, --input <file>', 'a table or a list of phrases; - is standard input'),
    text('-o, --output <file>', 'write a .csv, .tsv, .jsonl or .xlsx file'),
    text('--format <format>', 'write a table in this format').choices(['csv', 'tsv', 'jsonl', 'xlsx']),
    text('--json', 'write a whole prediction a line, as JSON').conflicts(['format', 'fhir']),
    text('--fhir', 'write a FHIR CodeableConcept a line').conflicts('format'),
  ];
}

function changeFlags(): Option[] {
  return group(
    'Changes',
    text('--add <file>', 'concepts of your own, as a terminology'),
    list('--retire <ids>', 'concepts that are no longer to be answered'),
    text('--synonyms <file>', 'more names: a table of text and concept'),
    text('--examples <file>', 'new or corrected labelled phrases'),
    text('--overrides <file>', 'more phrases whose concept is fixed'),
    text('--remove-overrides <phrase>', "end this phrase's override; may be repeated").argParser(
      (phrase, earlier: string[] = []) => [...earlier, phrase],
    ),
    text('--codings <file>', "earlier codings, such as predict's output, for the report to check"),
    toggle(
      '--follow-replacements',
      "move a retired concept's examples, synonyms and overrides to its replacement",
    ),
  );
}

function studentFlags(): Option[] {
  return group(
    'Student',
    text('--validation <file>', 'labelled phrases that the teacher was not trained on, to calibrate with'),
    flags.maxErrorRate(),
    number('--layers <n>', "how many of the teacher's layers it keeps (default: a sixth)"),
    number('--hand-off-below <fraction>', 'the teacher takes phrases below this; 0 drops it (default: 0.5)'),
    number('--steps <n>', 'training steps of 64 phrases (default: 1000)'),
    number('--learning-rate <rate>', 'the peak rate (default: 1.5e-3, or 5e-4 for a wide encoder)'),
    number('--seed <n>', 'decides all that is random (default: 1)'),
  );
}

/** Each command's module is imported when it runs, so that `--help` and `setup` start fast. */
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
    .addHelpText('after', '\nTry: bertmcn predict starter "head spinning a little"');

  function command(name: string, description: string, ...options: (Option | Option[])[]): Command {
    const added = program.command(name).description(description);
    for (const option of options.flat()) added.addOption(option);
    return added.showHelpAfterError(`See "bertmcn ${name} --help".`);
  }

  function modelCommand(name: string, description: string, ...options: (Option | Option[])[]): Command {
    return command(name, description, ...options, flags.deviceFlags())
      .option('-q, --quiet', 'show no progress, only warnings and errors')
      .hook('preAction', (called) => {
        context.reporter.quiet = called.opts().quiet === true;
        delete called.opts().quiet;
      });
  }

  modelCommand(
    'train',
    'train a model on labelled phrases, a terminology, or both',
    flags.outputFolder(),
    trainFlags(),
    flags.terminologyFlags('the concepts to answer with'),
    flags.columnFlags({ labelled: true }),
    flags.labellerFlags({ labelled: true }),
  )
    .argument('[data]', `${LABELLED}; or annotated text, or pairs`)
    .action(async (data, given) => (await import('./commands/train.js')).trainCommand(context, data, given));

  modelCommand(
    'predict',
    'map phrases to concepts, tag texts or label pairs',
    resultFlags(),
    flags.answerFlags(),
    flags.columnFlags({ labelled: false }),
    flags.labellerFlags({ labelled: false }),
    flags.torchScriptFlags(),
    flags.precision(),
    queueFlags(),
  )
    .argument('<model>', ANY_MODEL + OR_ID)
    .argument('[phrase...]', 'each in quotes; with none, --input or standard input is read')
    .action(async (model, phrases, given) =>
      (await import('./commands/predict.js')).predictCommand(context, model, phrases, given),
    );

  modelCommand(
    'annotate',
    'find and code the concepts in whole posts and notes',
    annotateFlags(),
    flags.answerFlags(),
    flags.columnFlags({ labelled: false }),
    flags.precision(),
    queueFlags(),
  )
    .argument('<model>', MODEL + OR_ID)
    .argument('[text...]', 'each in quotes; with none, --input or standard input is read')
    .action(async (model, texts, given) =>
      (await import('./commands/annotate.js')).annotateCommand(context, model, texts, given),
    );

  modelCommand(
    'evaluate',
    'score a model on labelled phrases',
    text('--json', 'print the scores as fractions, and every error, as JSON'),
    text('--report <file>', 'also write a report with plots: .html, .md or .json'),
    flags.answerFlags(),
    flags.columnFlags({ labelled: true }),
    flags.labellerFlags({ labelled: true }),
    flags.torchScriptFlags(),
    flags.precision(),
  )
    .argument('<model>', ANY_MODEL)
    .argument('<data>', LABELLED)
    .action(async (model, data, given) =>
      (await import('./commands/evaluate.js')).evaluateCommand(context, model, data, given),
    );

  modelCommand(
    'calibrate',
    "fit a model's confidences to phrases that it was not trained on",
    flags.outputFolder(),
    flags.maxErrorRate(),
    flags.columnFlags({ labelled: true }),
  )
    .argument('<model>', MODEL)
    .argument('<data>', LABELLED)
    .action(async (model, data, given) =>
      (await import('./commands/calibrate.js')).calibrateCommand(context, model, data, given),
    );

  modelCommand(
    'update',
    "change a model's concepts, names or examples, without training",
    flags.outputFolder(),
    text('--json', 'print the whole report as JSON'),
    changeFlags(),
    flags.terminologyFlags('its next release'),
    flags.columnFlags({ labelled: true }),
  )
    .argument('<model>', MODEL)
    .action(async (model, given) =>
      (await import('./commands/update.js')).updateCommand(context, model, given),
    );

  modelCommand(
    'distill',
    'make a smaller, faster student of a model',
    flags.outputFolder(),
    studentFlags(),
    resumeFlags(),
    flags.columnFlags({ labelled: true }),
  )
    .argument('<model>', `the teacher: ${MODEL}`)
    .argument('[phrases]', 'a table or a list of phrases like those to come; labels are not needed')
    .action(async (model, phrases, given) =>
      (await import('./commands/distill.js')).distillCommand(context, model, phrases, given),
    );

  modelCommand(
    'pretrain',
    "train an encoder further on running text, with a terminology's knowledge (UmlsBERT)",
    pretrainFlags(),
    flags.terminologyFlags('gives the tokens their concepts and types'),
    flags.columnFlags({ labelled: false }),
  )
    .argument('<corpus>', 'a file or a folder of plain text, tables or XML')
    .action(async (corpus, given) =>
      (await import('./commands/pretrain.js')).pretrainCommand(context, corpus, given),
    );

  modelCommand(
    'experiment',
    "compare options over folds and seeds, or reproduce a paper's tables",
    experimentFlags(),
    flags.columnFlags({ labelled: true }),
    queueFlags(),
  )
    .argument(
      '[study...]',
      "JSON files, or table-2, table-3, figure-3, table-4, learning-rates, gates, umlsbert (default: the BertMCN paper's, or with --data the default recipe)",
    )
    .action(async (studies, given) =>
      (await import('./commands/experiment.js')).experimentCommand(context, studies, given),
    );

  modelCommand(
    'serve',
    'answer over HTTP, and serve a page for reviewing unsure phrases',
    serveFlags(),
    flags.torchScriptFlags(),
    flags.precision(),
  )
    .argument('<model>', ANY_MODEL)
    .action(async (model, given) =>
      (await import('./commands/serve.js')).serveCommand(context, model, given),
    );

  modelCommand(
    'worker',
    'take shards and runs from Redis, for predict, annotate and experiment',
    workerFlags(),
    flags.torchScriptFlags(),
    flags.precision(),
  )
    .argument('[model]', `${ANY_MODEL}; with none, it takes only experiments' runs`)
    .action(async (model, given) =>
      (await import('./commands/worker.js')).workerCommand(context, model, given),
    );

  command(
    'embeddings',
    "compare encoders' word embeddings: neighbours, and a plot by semantic group",
    list('--words <words>', "list these words' neighbours (default: the UmlsBERT paper's six)"),
    number('-k, --top-k <n>', 'neighbours for each (default: 5)'),
    text('--token-table <file>', "token|CUI|TUI lines, instead of --terminology (default: an encoder's own)"),
    text('--semantic-groups <file>', "NLM's SemGroups.txt, to colour by group and not by type"),
    text('-o, --output <file>', 'write a report with the plots: .html, .md or .json'),
    text('--json', 'print the report as JSON'),
    number('--threads <n>', 'CPU threads'),
    flags.terminologyFlags('gives the tokens their concepts and types'),
  )
    .argument('<encoder...>', 'presets, hub ids or folders, such as one before and after pretrain')
    .action(async (encoders, given) =>
      (await import('./commands/embeddings.js')).embeddingsCommand(context, encoders, given),
    );

  command(
    'setup',
    'install libtorch and compile the addon, where either is missing',
    text('--cuda', 'install a libtorch that can use NVIDIA GPUs (about 4 GB)'),
    text('-q, --quiet', 'print nothing where there is nothing to do'),
  ).action(async (given) => (await import('./commands/setup.js')).setupCommand(context, given));

  command('doctor', 'check the installation, and say how to repair it', text('--json', 'print JSON')).action(
    async (given) => (await import('./commands/doctor.js')).doctorCommand(context, given),
  );

  return program;
}
