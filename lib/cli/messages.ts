// The library's messages name options as code spells them. Here they become flags.

const CALLER =
  /^(train|predict|predictStream|evaluate|calibrate|update|load|loadTorchScript|loadTerminology|experiment|report|annotate|toFhirBundle|pretrain|compareEmbeddings|distill|serve|startWorker|\w+OnWorkers): /;
/** `textColumn (--text-column)`, `header: false (--no-header)` */
const WITH_FLAG = /\b\w+(?:: \w+)? \((--[a-z-]+)\)/g;
/** `option 'topK'`, `option 'types.0'` */
const NAMED = /\boption '(\w+)[.\d]*'/g;
/** These could be a user's own words, so they count only in a message that starts with its caller. */
const QUOTED =
  /(?<!got |concept |has )'(data|terminology|validation|test|split|foldCount|add|maxErrorRate|minConfidence)'/g;
/** The options that advice mentions in passing: `or set minConfidence,` */
const ADVISED = [
  ...['maxErrorRate', 'minConfidence', 'learningRate', 'headLearningRate', 'batchSize', 'maxTokens'],
  ...['removeOverrides', 'idColumn', 'terminologyNameColumn', 'synonymsColumn'],
];
const BARE = new RegExp(`(?<=^| )(${ADVISED.join('|')})(?=[,.]?( |$))`, 'g');

export function flagOf(option: string): string {
  return `--${option.replace(/[A-Z]/g, (capital) => `-${capital.toLowerCase()}`)}`;
}

export function asFlags(message: string): string {
  const isArgument = (option: string) => option === 'data' && !message.startsWith('experiment: ');
  const toFlag = (_: string, option: string) => (isArgument(option) ? 'DATA' : flagOf(option));
  const text = message
    .replace(WITH_FLAG, '$1')
    .replace(NAMED, toFlag)
    .replace(/^(types|subtree)(?=: )/, toFlag)
    .replace(/\b(head|device) '(concept|cpu)'/, '--$1 $2')
    .replace(BARE, toFlag);
  return CALLER.test(text) ? text.replace(CALLER, '').replace(QUOTED, toFlag) : text;
}
