import { connect } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import type { ExecutionContext } from 'ava';
import { loadTerminology, type Model } from '../../lib/index.js';
import { type ServeOptions, serve } from '../../lib/server/index.js';
import { CONCEPTS, indexTiny } from '../tasks/support.js';

export const SYSTEM = 'http://example.org/symptoms';

export async function tinyModel(options = {}): Promise<Model> {
  return indexTiny({ terminology: await loadTerminology(CONCEPTS, { system: SYSTEM }), ...options });
}

/** A client of the routes under `url`. */
export function clientOf(url: string, headers = {}) {
  async function call(path: string, body?: unknown, init: RequestInit = {}) {
    const response = await fetch(url + path, {
      ...(body !== undefined && {
        method: 'POST',
        body: typeof body === 'string' ? body : JSON.stringify(body),
      }),
      ...init,
      headers: {
        ...(body !== undefined && { 'content-type': 'application/json' }),
        ...headers,
        ...init.headers,
      },
    });
    const text = await response.text();
    const json = /json/.test(response.headers.get('content-type') ?? '') ? JSON.parse(text) : undefined;
    return { status: response.status, headers: response.headers, text, json };
  }
  async function metric(line: string): Promise<number> {
    const lines = (await call('/metrics')).text.split('\n');
    return Number(lines.find((one) => one.startsWith(`${line} `))?.slice(line.length) ?? 0);
  }
  return { call, metric };
}

export async function started(
  t: ExecutionContext,
  open: () => Promise<Model> = tinyModel,
  options: ServeOptions = {},
) {
  const notices: string[] = [];
  const onProgress = (event) => event.type === 'notice' && notices.push(event.message);
  const server = await serve(open, { port: 0, onProgress, ...options });
  t.teardown(() => server.close());
  return { server, notices, ...clientOf(server.url) };
}

/** A model whose calls about "wait" stop at a gate, which is how a test fills the queue. */
export async function gatedModel() {
  const model = await tinyModel();
  const predict = model.predict.bind(model);
  const signals: AbortSignal[] = [];
  let open = () => {};
  const gate = new Promise<void>((resolve) => (open = resolve));
  Object.assign(model, {
    async predict(texts, options) {
      const answers = await predict(texts, options);
      if (!texts.includes('wait')) return answers;
      signals.push(options.signal);
      await gate;
      return answers;
    },
  });
  return { model, signals, open };
}

export async function until(isSo: () => unknown): Promise<void> {
  while (!(await isSo())) await sleep(5);
}

/** A bare connection, for what `fetch` will not send. */
export function rawClient(url: string) {
  const socket = connect(Number(new URL(url).port), '127.0.0.1');
  const seen = { text: '' };
  socket.setEncoding('utf8').on('data', (text) => (seen.text += text));
  socket.on('error', () => {});
  const post = (body: string, length = body.length) =>
    socket.write(
      `POST /predict HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nContent-Length: ${length}\r\n\r\n${body}`,
    );
  return { socket, seen, post };
}
