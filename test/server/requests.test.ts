// Requests that the server must not answer as if they were others.
import { request } from 'node:http';
import { text } from 'node:stream/consumers';
import test from 'ava';
import { load, loadTerminology, toCodeableConcept } from '../../lib/index.js';
import { serve } from '../../lib/server/index.js';
import { scratchFile } from '../data/support.js';
import { CONCEPTS, fails, fixture, ONE_CORE } from '../tasks/support.js';
import { started, tinyModel } from './support.js';

const SCT = 'http://snomed.info/sct';
const EDITION = `${SCT}/900000000000207008`;

/** Sends any headers to the server at `url`, and the body in chunks. */
function send(url: string, headers: object, method = 'POST', body?: Buffer) {
  return new Promise<{ status?: number; body: string }>((resolve, reject) => {
    const sent = request(url, { method, headers: { ...headers } }, async (response) =>
      resolve({ status: response.statusCode, body: await text(response) }),
    ).on('error', reject);
    if (body) sent.write(body);
    sent.end();
  });
}

test("$expand takes the model's edition, version and language, and refuses others", async (t) => {
  const output = scratchFile('model');
  const terminology = await loadTerminology(fixture('terminologies', 'snomed', 'edition'), {
    language: 'en-GB',
  });
  await (await tinyModel({ terminology, output })).dispose();
  const { call } = await started(t, () => load(output, ONE_CORE));
  const expand = (...query: string[][]) => call(`/fhir/ValueSet/$expand?${new URLSearchParams(query)}`);
  const version = `${EDITION}/version/20240101`;
  t.like((await expand(['filter', 'leg oedema'])).json.expansion.contains[0], {
    system: SCT,
    version,
    code: '102',
  });
  const cases: [number, ...string[][]][] = [
    [200, ['url', `${EDITION}?fhir_vs`]],
    [200, ['url', `${version}?fhir_vs=isa/102`]],
    [404, ['url', `${EDITION}/version/20230731?fhir_vs`]],
    [404, ['url', `${SCT}/731000124108?fhir_vs`]],
    [200, ['system-version', `${SCT}|${version}`], ['system-version', 'http://loinc.org|2.77']],
    [200, ['force-system-version', `${SCT}|${EDITION}`]],
    [404, ['system-version', 'http://loinc.org|2.77'], ['system-version', `${SCT}|20240101`]],
    [404, ['check-system-version', `${SCT}|${SCT}/731000124108`]],
    [400, ['system-version', '20240101']],
    [422, ['exclude-system', SCT]],
    [200, ['displayLanguage', 'en-US']],
    [200, ['displayLanguage', 'de, en;q=0.5']],
    [422, ['displayLanguage', 'de, en;q=0']],
  ];
  for (const [status, ...query] of cases) {
    t.is((await expand(...query)).status, status, String(query));
    const parameter = query.map(([name, valueString]) => ({ name, valueString }));
    t.is((await call('/fhir/ValueSet/$expand', { resourceType: 'Parameters', parameter })).status, status);
  }
});

test('a model knows the language of its names', async (t) => {
  const output = scratchFile('model');
  const terminology = await loadTerminology(fixture('terminologies', 'umls'), { language: 'FRE' });
  await (await tinyModel({ terminology, output })).dispose();
  const { call } = await started(t, () => load(output, ONE_CORE));
  t.is((await call('/fhir/ValueSet/$expand?displayLanguage=fr-CA')).status, 200);
  t.regex(
    (await call('/fhir/ValueSet/$expand?displayLanguage=en')).json.issue[0].diagnostics,
    /taken to be fr/,
  );
});

test("a stored date is coded as its edition's URI, or else left out", async (t) => {
  async function versionsWith(concepts) {
    const terminology = await loadTerminology(concepts, { system: SCT, version: '20240101' });
    await using model = await tinyModel({ terminology });
    return [model.info.terminology.version, toCodeableConcept(await model.predict('rash')).coding[0].version];
  }
  t.deepEqual(await versionsWith(CONCEPTS), ['20240101', `${EDITION}/version/20240101`]);
  t.deepEqual(await versionsWith([{ id: '3877011000036101', name: 'Rash' }]), ['20240101', undefined]);
});

test("another site's page cannot POST, and the server's own can, behind a proxy too", async (t) => {
  const allowed = { allowedHosts: ['coding.example'], allowedOrigins: ['https://app.example/'] };
  const { server, notices } = await started(t, tinyModel, allowed);
  const { host } = new URL(server.url);
  const json = { 'content-type': 'application/json' };
  const status = async (headers: object, url = server.url) =>
    (await send(`${url}/predict`, { ...json, ...headers }, 'POST', Buffer.from('{"text":"rash"}'))).status;
  const refused = [
    { origin: 'https://other.example', 'sec-fetch-site': 'cross-site' },
    { origin: 'http://127.0.0.1:1', 'sec-fetch-site': 'same-site' },
    { origin: 'http://127.0.0.1:1' },
    { origin: 'http://other.example' },
    { origin: 'null' },
  ];
  for (const headers of refused) {
    t.is(await status(headers), 403);
    t.regex((await send(`${server.url}/reload`, headers)).body, /FORBIDDEN.*allowedOrigins/);
    t.is((await send(`${server.url}/model`, headers, 'GET')).status, 200);
  }
  t.deepEqual(notices, []);
  for (const headers of [
    {},
    { origin: `http://${host}` },
    { origin: 'https://proxy.example', 'sec-fetch-site': 'same-origin' },
    { origin: 'https://proxy.example', 'x-forwarded-host': 'proxy.example:443' },
    { origin: 'http://proxy.example:81', forwarded: 'proto=http;host="proxy.example:81"' },
    { origin: 'http://coding.example' },
    { origin: 'https://app.example', 'sec-fetch-site': 'cross-site' },
  ])
    t.is(await status(headers), 200, JSON.stringify(headers));

  const keyed = await started(t, tinyModel, { apiKey: 'k' });
  t.is(await status(refused[0], keyed.server.url), 401);
  t.is(await status({ ...refused[0], 'x-api-key': 'k' }, keyed.server.url), 200);
});

test('allowedHosts refuses other names, and without it they get one warning', async (t) => {
  const statuses = async ({ server }, hosts: string[]) =>
    (await Promise.all(hosts.map((host) => send(`${server.url}/health`, { host }, 'GET')))).map(
      (one) => one.status,
    );
  const direct = ['localhost:80', '10.1.2.3:8080', '[::1]'];
  const others = ['other.example', 'coding.example.other.example', 'localhost@other.example'];
  const strict = await started(t, tinyModel, { allowedHosts: ['Coding.example:8443'] });
  t.deepEqual(await statuses(strict, [...direct, 'coding.EXAMPLE.']), [200, 200, 200, 200]);
  t.deepEqual(await statuses(strict, others), [403, 403, 403]);

  const open = await started(t);
  await statuses(open, direct);
  t.deepEqual(open.notices, []);
  t.deepEqual(await statuses(open, others), [200, 200, 200]);
  t.is(open.notices.length, 1);
  t.regex(open.notices[0], /answers to any host name.*Set allowedHosts/);
  await fails(
    t,
    serve(tinyModel, { allowedHosts: ['https://coding.example'] }),
    'INVALID_OPTION',
    /a host name/,
  );
});

test('a body that is not UTF-8 gets 400, with or without a length', async (t) => {
  const { server } = await started(t);
  const post = (body: Buffer, headers = {}) =>
    send(`${server.url}/predict`, { 'content-type': 'application/json', ...headers }, 'POST', body);
  // A cut sequence of three bytes is as long as the character that would replace it.
  for (const bytes of ['\xe9', '\xf0\x9f\xa4']) {
    const body = Buffer.from(`{"text":"naus${bytes}e"}`, 'latin1');
    for (const headers of [{}, { 'content-length': body.length }])
      t.like(await post(body, headers), {
        status: 400,
        body: JSON.stringify({
          error: { code: 'INVALID_OPTION', message: 'The body is not valid JSON in UTF-8.' },
        }),
      });
  }
  t.is((await post(Buffer.from('\uFEFF{"text":"nausée \uFFFD"}'))).status, 200);
});
