import { byId } from './dom.js';

const RETRIES = 30;

/**
 * Calls the server, and retries while it is busy. Paths are relative, so the page works under any prefix.
 * @param {string} path
 * @param {object} [body] A file, or what is to be sent as JSON.
 */
export async function call(path, body) {
  const key = byId('key', 'input').value.trim();
  const isFile = body instanceof Blob;
  const request = {
    method: body ? 'POST' : 'GET',
    headers: {
      ...(key && { 'x-api-key': key }),
      ...(body && { 'content-type': isFile ? 'application/octet-stream' : 'application/json' }),
    },
    body: isFile ? body : body && JSON.stringify(body),
  };
  for (let tries = 1; ; tries++) {
    const response = await fetch(path, request).catch(() => {
      throw new Error('The server cannot be reached, or it refused a file this large. Your work is kept.');
    });
    if (response.ok) return response;
    if (response.status === 401) {
      byId('key-field').hidden = false;
      throw new Error(key ? 'The API key is wrong.' : 'This server needs its API key. Enter it above.');
    }
    if (response.status !== 429 || tries === RETRIES) {
      const failure = await response.json().catch(() => undefined);
      throw new Error(failure?.error?.message ?? `The server answered ${response.status}.`, {
        cause: failure?.error,
      });
    }
    await new Promise((resolve) => setTimeout(resolve, 1000));
  }
}

/**
 * @template Answer
 * @param {string} path
 * @param {object} [body]
 * @returns {Promise<Answer>}
 */
export async function ask(path, body) {
  return (await call(path, body)).json();
}
