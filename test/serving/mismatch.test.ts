import { createWriteStream } from 'node:fs';
import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import test from 'ava';
import yauzl from 'yauzl';
import yazl from 'yazl';
import { BertmcnError, load, loadTorchScript } from '../../lib/index.js';
import { readSafetensors, writeSafetensors } from '../../lib/pretrained/safetensors.js';
import { scratchFile, scratchFolder } from '../data/support.js';
import { renewChecksums } from '../io/manifests.js';
import { fails, fixture, indexTiny, largestGap, ONE_CORE, TINY_BERT, TRAINING } from '../tasks/support.js';
import { PRECISIONS, saveEachKind } from './support.js';

const folders = { ...(await saveEachKind()), classifier: scratchFile('model') };
await indexTiny({ data: TRAINING.slice(0, 20), head: 'classifier', epochs: 1, output: folders.classifier });

/** With one file changed by `damage`, the folder must be refused at each precision. */
async function refuses(
  t,
  folder: string,
  name: string,
  what: string,
  damage: (file: string) => Promise<void>,
) {
  const file = join(folder, name);
  const original = await readFile(file);
  await damage(file);
  await renewChecksums(folder);
  for (const precision of PRECISIONS) {
    const outcome = await load(folder, { ...ONE_CORE, precision }).catch((error) => error);
    const isNamed = outcome instanceof BertmcnError && outcome.message.includes(folder);
    t.true(
      isNamed && /^BAD_(MODEL|CHECKPOINT)$/.test(outcome.code),
      `${what}: ${outcome.message ?? 'it loads'}`,
    );
  }
  await writeFile(file, original);
  await renewChecksums(folder);
}

/** Writes the file again with one tensor changed, or left out. Every tensor keeps as many of its bytes as fit. */
async function rewrite(file: string, name: string, change: object | undefined, bytes?: Uint8Array) {
  const [content, sources] = [await readFile(file), await readSafetensors(file)];
  const entries = [...sources].flatMap(([key, source]) =>
    key !== name ? { name: key, ...source } : change ? { name, ...source, ...change } : [],
  );
  const places = new Map<string, number>();
  await writeSafetensors(file, entries, async (key, _, offset) => void places.set(key, offset));
  const written = await readFile(file);
  for (const [key, offset] of places) content.copy(written, offset, sources.get(key).offset);
  if (bytes) written.set(bytes, places.get(name));
  await writeFile(file, written);
}

/** Sets of keys may have any length. */
const ANY_LENGTH = ['seen_keys', 'word_keys'];
const ENCODER_SAMPLE = /word_embeddings|layer\.1\.output\.dense\.bias/;

for (const [kind, folder] of Object.entries(folders)) {
  test.serial(
    `${kind}: a tensor that is missing, of another shape or type, or not finite is refused`,
    async (t) => {
      for (const file of kind === 'concepts'
        ? ['head.safetensors', 'model.safetensors']
        : ['head.safetensors']) {
        for (const [name, { shape, dtype }] of await readSafetensors(join(folder, file))) {
          if (file === 'model.safetensors' && !ENCODER_SAMPLE.test(name)) continue;
          const changes: (object | undefined)[] = [{ shape: [...shape, 1] }];
          // A model that is not balanced has no priors. Only the checksum can tell that they are missing.
          if (name !== 'concept_priors') changes.push(undefined);
          changes.push({ dtype: dtype === 'int32' ? 'float32' : 'int32' });
          if (!ANY_LENGTH.includes(name))
            changes.push(...shape.map((size, axis) => ({ shape: shape.with(axis, size - 1) })));
          for (const change of changes)
            await refuses(t, folder, file, `${name} ${JSON.stringify(change)}`, (path) =>
              rewrite(path, name, change),
            );
          // All ones are NaN, or a negative id.
          if (dtype.includes('float') || /concepts|gram/.test(name))
            await refuses(t, folder, file, `${name} NaN`, (path) =>
              rewrite(path, name, {}, Buffer.alloc(8, 255)),
            );
        }
      }
      await t.notThrowsAsync(async () => (await load(folder, ONE_CORE)).dispose());
    },
  );
}

const edit = (change: (json) => void) => async (file: string) => {
  const json = JSON.parse(await readFile(file, 'utf8'));
  change(json);
  await writeFile(file, JSON.stringify(json));
};

test.serial("a config, a list of labels or another model's file that does not fit is refused", async (t) => {
  const sizes = [
    'vocab_size',
    'hidden_size',
    'intermediate_size',
    'num_hidden_layers',
    'max_position_embeddings',
  ];
  for (const folder of [folders.concepts, folders.tags]) {
    for (const key of [...sizes, 'type_vocab_size'])
      await refuses(
        t,
        folder,
        'config.json',
        key,
        edit((config) => (config[key] *= 2)),
      );
  }
  await refuses(
    t,
    folders.pairs,
    'bertmcn.json',
    'labels',
    edit(({ labels }) => labels.pop()),
  );
  for (const [kind, folder] of Object.entries(folders)) {
    for (const other of Object.values(folders).filter((one) => one !== folder)) {
      const replace = async (file: string) =>
        writeFile(file, await readFile(join(other, 'head.safetensors')));
      await refuses(t, folder, 'head.safetensors', `${kind} with another head`, replace);
    }
  }
});

/** The scripted bag of words, which returns `expression` instead of its logits, `_2`. */
async function scriptReturning(expression: string, type = 'Tensor', options = {}) {
  const [from, to] = [
    await yauzl.openPromise(fixture('torchscript', 'scripted-tensor.pt')),
    new yazl.ZipFile(),
  ];
  for await (const entry of from.eachEntry()) {
    const content = await buffer(await from.openReadStreamPromise(entry));
    const code = () =>
      String(content).replace('-> Tensor', `-> ${type}`).replace('return _2', `return ${expression}`);
    to.addBuffer(entry.fileName.endsWith('/__torch__.py') ? Buffer.from(code()) : content, entry.fileName);
  }
  to.end();
  const file = scratchFile('model.pt');
  await pipeline(to.outputStream, createWriteStream(file));
  return loadTorchScript(file, { tokenizer: TINY_BERT, labels: [...'abcde'], ...ONE_CORE, ...options });
}

test.serial('a TorchScript file with other outputs is refused', async (t) => {
  for (const [expression, type, message] of [
    ['embedded', 'Tensor', /not a row a phrase/],
    ['torch.t(_2)', 'Tensor', /not a row a phrase/],
    ['torch.sum(_2)', 'Tensor', /not a row a phrase/],
    ['torch.argsort(_2)', 'Tensor', /not a dense tensor of floating-point/],
    ['torch.to_sparse(_2)', 'Tensor', /not a dense tensor of floating-point/],
    ['torch.narrow(_2, 1, 0, 1)', 'Tensor', /one score a phrase/],
    ['torch.narrow(_2, 1, 0, 0)', 'Tensor', /gives 0 scores/],
    ['(_1, _2)', 'Tuple[Tensor, Tensor]', /gives 8 scores/],
    ['torch.div(torch.mul(_2, 0.), 0.)', 'Tensor', /not finite/],
    ['torch.mul(_2, torch.size(input_ids, 1))', 'Tensor', /differently alone and in a batch/],
    ['torch.matmul(_2, _2)', 'Tensor', /failed on a batch/],
    ['"rash"', 'str', /no matrix of scores/],
    ['None', 'NoneType', /no matrix of scores/],
    ['torch.unheard_of(_2)', 'Tensor', /cannot be used as a TorchScript/],
  ] as const) {
    await fails(t, scriptReturning(expression, type), 'BAD_CHECKPOINT', message);
  }
  const vocabulary = `${(await readFile(join(TINY_BERT, 'vocab.txt'), 'utf8')).trimEnd()}\nzebra\n`;
  const tokenizer = scratchFolder({ 'vocab.txt': vocabulary });
  await fails(t, scriptReturning('_2', 'Tensor', { tokenizer }), 'BAD_CHECKPOINT', /does not know all/);
});

test.serial("one phrase's scores never decide how another's are read", async (t) => {
  const ofFiveTokens = (scores: string) =>
    scriptReturning(`torch.where(torch.eq(torch.sum(mask, [1]), 5), ${scores}, _2)`);
  const confidences = ({ candidates }) => candidates.map(({ confidence }) => confidence);
  await using plain = await scriptReturning('_2');
  const expected = confidences(await plain.predict('rash'));

  await using summing = await ofFiveTokens('torch.softmax(_2, 1)');
  const [[together], alone] = [await summing.predict(['a a a', 'rash']), await summing.predict('a a a')];
  t.true(largestGap(confidences(together), confidences(alone)) < 1e-5);

  await using failing = await ofFiveTokens('torch.div(torch.mul(_2, 0.), 0.)');
  const [lost, other] = await Promise.all([failing.predict('a a a'), failing.predict('rash')]);
  t.like(lost, { status: 'no-match', concept: null, confidence: 0 });
  t.true(largestGap(confidences(other), expected) < 1e-5);

  await using normalized = await scriptReturning('torch.softmax(_2, 1)');
  t.true(largestGap(confidences(await normalized.predict('rash')), expected) < 1e-5);
});
