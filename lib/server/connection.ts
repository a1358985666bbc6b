import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Socket } from 'node:net';
import { onAbort } from '../io/on-abort.js';

const pipelined = new WeakMap<Socket, Set<() => void>>();
const controllers = new WeakMap<Socket, AbortController>();

/** The controller to abort when the client disconnects. They are slow to create, so a connection has only one. */
export function disconnectController({ socket }: IncomingMessage): AbortController {
  const known = controllers.get(socket);
  if (known) return known;
  const disconnect = new AbortController();
  controllers.set(socket, disconnect);
  // While this subscription lasts, each request is spared adding and removing the signal's event listener.
  onAbort(disconnect.signal, () => {});
  return disconnect;
}

/**
 * Calls `end` once, when the response has been sent or the client has disconnected. Node emits `close` only on the
 * response that is being written, so responses pipelined behind it must watch the socket instead.
 */
export function onResponseEnd({ socket }: IncomingMessage, response: ServerResponse, end: () => void): void {
  if (socket.destroyed) end();
  else if (response.socket) response.once('close', end);
  else onEitherClose(socket, response, end);
}

function onEitherClose(socket: Socket, response: ServerResponse, end: () => void): void {
  const waiting = pipelined.get(socket) ?? new Set();
  if (!pipelined.has(socket)) {
    pipelined.set(socket, waiting);
    socket.once('close', () => {
      for (const endOnce of waiting) endOnce();
    });
  }
  const endOnce = () => waiting.delete(endOnce) && end();
  waiting.add(endOnce);
  response.once('close', endOnce);
}
