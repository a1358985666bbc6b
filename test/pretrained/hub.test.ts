import { createHash } from 'node:crypto';
import { readdir, readFile, readlink, rm } from 'node:fs/promises';
import { join } from 'node:path';
import test, { type ExecutionContext } from 'ava';
import { exists } from '../../lib/io/files.js';
import { type HubRepo, openHubRepo } from '../../lib/pretrained/hub.js';
import { type Handler, recorder, scratchFolder, serve, setEnv, sha256, writeTree } from '../io/sandbox.js';

const FIRST = 'a'.repeat(40);
const SECOND = 'b'.repeat(40);
const WEIGHTS = 'weights';
const COMMITS: Record<string, Record<string, string>> = {
  [FIRST]: { 'config.json': 'first', '1_Pooling/config.json': 'mean', 'vocab.txt': 'old' },
  [SECOND]: { 'bert_config.json': 'second', 'vocab.txt': 'new' },
};

function gitSha1(text: string): string {
  return createHash('sha1').update(`blob ${text.length}\0${text}`).digest('hex');
}

async function useHub(t: ExecutionContext, handler: Handler) {
  const server = await serve(t, handler);
  const home = await scratchFolder(t);
  setEnv(t, { HF_ENDPOINT: `${server.url}/`, HF_HOME: home });
  return { ...server, home, cache: join(home, 'hub/models--lab--tiny') };
}

/** Answers as the hub does, with the weights in a store at another origin. */
async function mockHub(t: ExecutionContext) {
  const state = { main: FIRST, corrupt: false, isPrivate: false, rateLimits: [] as string[] };
  const body = (text: string) => (state.corrupt ? text.toUpperCase() : text);
  const store = await serve(t, (_, response) => response.setHeader('etag', '"opaque"').end(body(WEIGHTS)));
  const hub = await useHub(t, (request, response) => {
    const { authorization } = request.headers;
    if (authorization === 'Bearer stale' || (state.isPrivate && !authorization))
      return response.writeHead(401).end();
    const ratelimit = state.rateLimits.shift();
    if (ratelimit) return response.writeHead(429, { ratelimit }).end();
    const [, revision, file] = /^\/lab\/tiny\/resolve\/([^/]+)\/(.+)$/.exec(request.url ?? '') ?? [];
    const commit = { main: state.main, 'refs%2Fpr%2F1': SECOND }[revision] ?? revision;
    if (!COMMITS[commit]) return response.writeHead(404, { 'x-error-code': 'RevisionNotFound' }).end();
    response.setHeader('x-repo-commit', commit);
    if (file === 'model.safetensors') {
      return response.writeHead(302, { location: store.url, 'x-linked-etag': `"${sha256(WEIGHTS)}"` }).end();
    }
    const text = COMMITS[commit][file];
    if (text === undefined) return response.writeHead(404, { 'x-error-code': 'EntryNotFound' }).end();
    return response.writeHead(200, { etag: `W/"${gitSha1(text)}"` }).end(body(text));
  });
  return { ...hub, store, state };
}

async function read(repo: HubRepo, name: string): Promise<string | undefined> {
  const path = await repo.file(name);
  return path && readFile(path, 'utf8');
}

function fillAsPython(cache: string): Promise<void> {
  return writeTree(cache, {
    'refs/main': FIRST,
    [`snapshots/${FIRST}/config.json`]: 'first',
    [`snapshots/${FIRST}/model.safetensors`]: WEIGHTS,
  });
}

test.serial('files land in the standard layout, and open again with no request', async (t) => {
  const { cache, requests } = await mockHub(t);
  const readAll = async () => {
    const repo = await openHubRepo('lab/tiny', {});
    t.like(repo, { id: 'lab/tiny', commit: FIRST });
    const names = ['1_Pooling/config.json', 'model.safetensors', 'tokenizer.json'];
    t.deepEqual(await Promise.all(names.map((name) => read(repo, name))), ['mean', WEIGHTS, undefined]);
  };
  await readAll();
  t.is(await readFile(join(cache, 'refs/main'), 'utf8'), FIRST);
  t.deepEqual((await readdir(join(cache, 'blobs'))).sort(), [gitSha1('mean'), sha256(WEIGHTS)].sort());
  t.is(
    await readlink(join(cache, 'snapshots', FIRST, '1_Pooling/config.json')),
    `../../../blobs/${gitSha1('mean')}`,
  );
  t.true(await exists(join(cache, '.no_exist', FIRST, 'tokenizer.json')));
  requests.length = 0;
  await readAll();
  t.is(requests.length, 0);
});

test.serial('a model stays at one commit until its ref is deleted', async (t) => {
  const { cache, state } = await mockHub(t);
  const repo = await openHubRepo('lab/tiny');
  state.main = SECOND;
  t.is(await read(repo, 'vocab.txt'), 'old');
  t.is((await openHubRepo('lab/tiny')).commit, FIRST);
  await rm(join(cache, 'refs/main'));
  t.is(await read(await openHubRepo('lab/tiny'), 'vocab.txt'), 'new');
});

test.serial('a revision is a commit or a ref', async (t) => {
  await mockHub(t);
  t.is(await read(await openHubRepo(`lab/tiny@${FIRST}`), 'vocab.txt'), 'old');
  t.like(await openHubRepo('lab/tiny@refs/pr/1'), { id: 'lab/tiny', commit: SECOND });
  await t.throwsAsync(openHubRepo('lab/tiny@v9'), { code: 'NOT_FOUND', message: /no revision v9/ });
});

test.serial('the token goes to the hub and not to its store', async (t) => {
  const { home, requests, store } = await mockHub(t);
  await writeTree(home, { token: 'from-file\n' });
  const repo = await openHubRepo('lab/tiny');
  setEnv(t, { HF_TOKEN: 'from-env' });
  await repo.file('model.safetensors');
  const sent = [...requests, ...store.requests].map(({ headers }) => headers.authorization);
  t.deepEqual(sent, ['Bearer from-file', 'Bearer from-env', 'Bearer from-env', undefined]);
});

test.serial('a stale token is tried once, and then a public model is read without it', async (t) => {
  const { requests, state } = await mockHub(t);
  setEnv(t, { HF_TOKEN: 'stale' });
  const { notices, onProgress } = recorder();
  t.is(await read(await openHubRepo('lab/tiny', { onProgress }), 'vocab.txt'), 'old');
  t.is(requests.filter(({ headers }) => headers.authorization).length, 1);
  t.regex(notices().join('|'), /^The hub refused your token[^|]*HF_TOKEN[^|]*$/);
  state.isPrivate = true;
  await t.throwsAsync(openHubRepo('lab/tiny@v2'), {
    code: 'NOT_FOUND',
    message: /no public model.*refused yours/,
  });
});

test.serial('HF_HUB_DISABLE_IMPLICIT_TOKEN keeps the token back', async (t) => {
  const { requests, state } = await mockHub(t);
  setEnv(t, { HF_TOKEN: 'good', HF_HUB_DISABLE_IMPLICIT_TOKEN: 'true' });
  t.is(await read(await openHubRepo('lab/tiny'), 'vocab.txt'), 'old');
  state.isPrivate = true;
  await t.throwsAsync(openHubRepo('lab/tiny@v2'), { message: /unset HF_HUB_DISABLE_IMPLICIT_TOKEN/ });
  t.false(requests.some(({ headers }) => headers.authorization));
});

test.serial("the hub's rate limit is waited out, and a token is advised", async (t) => {
  const { state } = await mockHub(t);
  state.rateLimits = ['"api";r=9;t=200, "resolvers";r=0;t=1'];
  const { notices, onProgress } = recorder();
  t.like(await openHubRepo('lab/tiny', { onProgress }), { commit: FIRST });
  t.regex(notices()[0], /429 Too Many Requests. For a higher limit, set HF_TOKEN.*again in 1 s/);

  state.rateLimits = ['"resolvers";r=0;t=300'];
  const stop = new AbortController();
  const waiting = {
    signal: stop.signal,
    onProgress: ({ message }) => /again in 300 s/.test(message) && stop.abort(),
  };
  await t.throwsAsync(openHubRepo('lab/tiny@v2', waiting), { code: 'ABORTED' });
  state.rateLimits = ['"resolvers";r=0;t=3600'];
  await t.throwsAsync(openHubRepo('lab/tiny@v2'), { code: 'DOWNLOAD_FAILED', message: /429.*HF_TOKEN/ });
});

test.serial('a file that fails its checksum is named and not cached', async (t) => {
  const { cache, state } = await mockHub(t);
  state.corrupt = true;
  const repo = await openHubRepo('lab/tiny');
  for (const name of ['vocab.txt', 'model.safetensors']) {
    await t.throwsAsync(repo.file(name), {
      code: 'DOWNLOAD_FAILED',
      message: new RegExp(`tiny/${name}.*checksum`),
    });
  }
  t.deepEqual(await readdir(join(cache, 'blobs')), []);
  t.deepEqual(await readdir(join(cache, 'snapshots', FIRST)), []);
});

const REFUSALS: [string, number, Record<string, string>, string, RegExp][] = [
  ['an unknown or private model', 401, { 'x-error-code': 'RepoNotFound' }, 'NOT_FOUND', /spelling.*HF_TOKEN/],
  ['a gated model', 403, { 'x-error-code': 'GatedRepo' }, 'DOWNLOAD_FAILED', /gated. Accept its terms/],
  ["a mirror's 404", 404, {}, 'NOT_FOUND', /no model lab\/tiny/],
  ['a blocked model', 403, {}, 'DOWNLOAD_FAILED', /403 Forbidden.*name its folder/],
  ['a sign-in page', 200, { 'content-type': 'text/html' }, 'DOWNLOAD_FAILED', /not from a model hub/],
];
for (const [what, status, headers, code, message] of REFUSALS) {
  test.serial(`${what} is explained, and nothing is cached`, async (t) => {
    const { home } = await useHub(t, (_, response) => response.writeHead(status, headers).end());
    await t.throwsAsync(openHubRepo('lab/tiny'), { code, message });
    t.deepEqual(await readdir(home), []);
  });
}

const WITHOUT_HUB: Record<string, (t: ExecutionContext, close: () => void) => unknown> = {
  'the network is down': (_, close) => close(),
  'HF_HUB_OFFLINE is set': (t) => setEnv(t, { HF_HUB_OFFLINE: '1' }),
  'the endpoint is wrong': async (t) => {
    setEnv(t, { HF_ENDPOINT: (await serve(t, (_, response) => response.writeHead(404).end())).url });
  },
};
for (const [situation, arrange] of Object.entries(WITHOUT_HUB)) {
  test.serial(`Python's cache opens, with one warning and no marks, when ${situation}`, async (t) => {
    const { cache, close, requests } = await mockHub(t);
    await fillAsPython(cache);
    await arrange(t, close);
    const { notices, onProgress } = recorder();
    const repo = await openHubRepo('lab/tiny', { onProgress });
    t.is(await repo.file('modules.json'), undefined);
    t.is(await repo.file('vocab.txt'), undefined);
    t.is(await read(repo, 'model.safetensors'), WEIGHTS);
    t.is(notices().length, 1);
    t.regex(notices()[0], /only the cached files of lab\/tiny.*modules.json/);
    t.false(await exists(join(cache, '.no_exist')));
    t.is(requests.length, 0);
  });
}

test.serial("Python's cache is completed when the hub answers", async (t) => {
  await fillAsPython((await mockHub(t)).cache);
  t.is(await read(await openHubRepo('lab/tiny'), '1_Pooling/config.json'), 'mean');
});

test.serial('offline, a model with no cached weights says what is missing', async (t) => {
  await mockHub(t);
  await (await openHubRepo('lab/tiny')).file('config.json');
  setEnv(t, { HF_HUB_OFFLINE: 'true' });
  const offline = { code: 'DOWNLOAD_FAILED', message: /HF_HUB_OFFLINE is set/ };
  await t.throwsAsync((await openHubRepo('lab/tiny')).file('model.safetensors'), offline);
  await t.throwsAsync(openHubRepo('lab/other'), offline);
});

test.serial('ids and file names cannot leave the cache', async (t) => {
  await mockHub(t);
  for (const id of ['', '../tiny', 'a/b/c', 'lab/tiny@', 'lab/tiny@../x', 'lab--tiny']) {
    await t.throwsAsync(openHubRepo(id), { code: 'INVALID_OPTION' });
  }
  await t.throwsAsync((await openHubRepo('lab/tiny')).file('../../x'), { code: 'BAD_CHECKPOINT' });
});
