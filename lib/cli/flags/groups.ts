// The flags and the help texts that several commands share.
import { InvalidArgumentError, type Option } from 'commander';
import { group, list, number, splitList, text, toggle } from './builders.js';

export const MODEL = "a saved model's folder, medical or starter";
export const ANY_MODEL = "a saved model's folder, medical, starter, or a TorchScript file";
export const OR_MODEL_ID = '; with --redis, also its id';
export const LABELLED_DATA = 'labelled phrases: CSV, TSV, JSON Lines or xlsx';
export const PHRASES_OR_POSTS = `${LABELLED_DATA}; or annotated posts: brat, PubTator or JSON Lines`;
export const REDIS_ADDRESS = 'redis://HOST:PORT (default: BERTMCN_REDIS_URL)';

export function outputFolder(): Option {
  return text('-o, --output <dir>', 'the folder to save the model in').makeOptionMandatory();
}

export function maxErrorRate(): Option {
  return number('--max-error-rate <fraction>', 'answer only so that at most this share is wrong, as in 0.05');
}

export function casing(): Option {
  return text('--casing <casing>', 'cased or uncased (default: as the tokenizer says)');
}

export function deviceFlags(): Option[] {
  return group(
    'Hardware',
    text('--device <device>', 'auto, cpu, cuda or cuda:N (default: auto)'),
    number('--threads <n>', 'CPU threads (default: the cores, up to 16)'),
  );
}

export function loadFlags(): Option[] {
  return group(
    'Hardware',
    text('--precision <name>', 'fp32, or the faster int8 (CPU) or fp16 (CUDA) (default: fp32)'),
    toggle('--exact-search', 'compare each phrase with every name of a large terminology, which is slower'),
  );
}

export function columnFlags({ labelled }: { labelled: boolean }): Option[] {
  const labels = [
    text('--concept-column <column>', "the concepts' ids or labels"),
    text('--name-column <column>', "the concepts' names"),
  ];
  return group(
    'Tables (told from the file unless given)',
    text('--text-column <column>', 'the phrases: a header name, or a number from 1'),
    labelled ? labels : [],
    text('--delimiter <text>', "such as ';' or tab"),
    text('--encoding <name>', 'such as shift_jis'),
    text('--sheet <sheet>', "a sheet's name, or its number from 1"),
    toggle('--header', 'the first row names the columns', 'the first row is data'),
  );
}

export function annotator(help: string, oppositeHelp: string): Option[] {
  return [text('--annotator [dir]', help), text('--no-annotator', oppositeHelp)];
}

export function annotatedFormat(): Option {
  return text('--format <format>', 'of annotated text: conll, pubtator, brat, i2b2 or jsonl');
}

function addMentionTypes(value: string, earlier: Record<string, string> = {}): Record<string, string> {
  const pairs = splitList(value).map((pair) => pair.split(/\s*=\s*/));
  if (pairs.some((pair) => pair.length !== 2))
    throw new InvalidArgumentError('Expected pairs such as Complaint=finding.');
  const all = [...Object.entries(earlier), ...pairs];
  const merged = Object.fromEntries(all);
  const clash = all.find(([type, meaning]) => merged[type] !== meaning);
  if (clash) throw new InvalidArgumentError(`${clash[0]} is given two meanings. Give only one.`);
  return merged;
}

export function mentionTypes(): Option {
  const help =
    'what your entity types are, as in Complaint=finding: or reaction, indication, drug, dose, ignore';
  return text('--mention-types <pairs>', help).argParser(addMentionTypes);
}

export function postFlags(...others: Option[]): Option[] {
  return group(
    'Annotated posts',
    text('--task <task>', 'annotate reads the data as posts, whatever it looks like').choices(['annotate']),
    others,
    mentionTypes(),
    list('--kinds <kinds>', 'finding, drug or both, as for annotate'),
    annotator('as for annotate', "search for the model's names instead"),
    text('--tagger <dir>', 'as for annotate'),
    list('--entity-types <types>', 'as for annotate'),
    number('--min-resemblance <cosine>', 'as for annotate'),
    text('--abbreviations <file>', 'as for annotate'),
    text('--cues <file>', 'as for annotate'),
  );
}

export function labellerFlags({ labelled }: { labelled: boolean }): Option[] {
  const labels = [text('--label-column <column>', "the pairs' labels"), annotatedFormat()];
  return group(
    'Pairs and tagging (told from the file unless given)',
    text('--first-column <column>', "each pair's first text"),
    text('--second-column <column>', 'its second'),
    labelled ? labels : [],
  );
}

export function answerFlags(topK = 5): Option[] {
  return group(
    'Answers',
    number('-k, --top-k <n>', `candidates for each phrase, up to 100 (default: ${topK})`),
    number('--min-confidence <fraction>', "below this a phrase is unsure (default: the model's)"),
    list('--types <types>', 'only concepts of these types, as in T184,T047'),
    list('--subtree <ids>', 'only these concepts and their descendants'),
    toggle('--no-exact-match', "let the model score even a concept's own name"),
    toggle('--explain', 'say what decided each answer; a table gets the column "why"'),
  );
}

export function crosswalkFlags(terminologyHelp: string): Option[] {
  return group(
    'Cross-references and roll-up',
    list('--xrefs <prefixes>', "the terminology's own cross-references, as in UMLS,SNOMEDCT_US, or all"),
    text('--map <file>', "your own: a table of concepts' ids, other codes, and optionally their names"),
    list(
      '--roll-up <ancestors>',
      "systems for the body systems, ancestors' ids, or a MedDRA level such as HLT",
    ),
    text('--roll-up-rule <rule>', 'what a concept under several of them gets (default: all)').choices([
      'all',
      'nearest',
    ]),
    text('--terminology <source>', terminologyHelp),
  );
}

export function torchScriptFlags(): Option[] {
  return group(
    'Where the model is a TorchScript file',
    text('--tokenizer <source>', 'its tokenizer: a folder, a preset or a hub id'),
    text('--labels <file>', "its concepts' ids, one a line, in the order of its outputs"),
    text('--terminology <source>', 'gives the labels their names, types and hierarchy'),
    casing(),
    number('--max-tokens <n>', 'cut longer phrases (default: 64)'),
  );
}

/** A flag starts with `--terminology-` where its plain name already applies to the command's other tables. */
export function terminologyFlags(help: string): Option[] {
  return group(
    'Terminology',
    text('--terminology <source>', `${help}: a file, a folder, hpo or mondo`),
    text('--language <code>', 'the language of the names, such as ENG or en-GB'),
    list('--language-refsets <ids>', "the SNOMED CT reference sets that choose the concepts' names"),
    list('--sources <names>', 'only these UMLS sources or OBO id prefixes'),
    list('--types <types>', 'only concepts of these types, as in T184,T047'),
    list('--subtree <ids>', 'only these concepts and their descendants'),
    list('--exclude-synonym-types <types>', 'leave out these OBO synonyms, such as layperson'),
    text('--system <uri>', 'the FHIR system to report'),
    text('--terminology-version <text>', 'the version to report'),
    text('--terminology-format <format>', 'rrf, rf2, meddra, obo, obo-json, fhir, medic, json or table'),
    text('--terminology-encoding <name>', 'such as shift_jis'),
    text('--terminology-delimiter <text>', "a table's separator"),
    text('--terminology-sheet <sheet>', "a workbook's sheet"),
    toggle('--terminology-header', 'the first row names the columns', 'the first row is a concept'),
    text('--id-column <column>', "a table's ids"),
    text('--terminology-name-column <column>', 'its names'),
    text('--synonyms-column <column>', 'its synonyms'),
    text('--parents-column <column>', "its parents' ids"),
    text('--types-column <column>', 'its types'),
  );
}

export function resumeFlags(): Option[] {
  return group(
    'Checkpoints (in OUTPUT.checkpoint; the same command carries on)',
    number('--save-every <n>', 'steps between two checkpoints (default: every two minutes or so)'),
    toggle('--no-resume', 'delete an unfinished run, and start afresh'),
  );
}

export function queueFlags(): Option[] {
  return group(
    'Workers',
    text('--redis <url>', `have "bertmcn worker" processes do the work, through ${REDIS_ADDRESS}`),
    text('--no-redis', 'work in this process, whatever BERTMCN_REDIS_URL says'),
    number('--wait <seconds>', 'how long to go on without Redis, or without a worker (default: 60)'),
  );
}
