import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Socket } from 'node:net';

const pipelined = new WeakMap<Socket, Set<() => void>>();
const leavings = new WeakMap<Socket, AbortController>();

/** To be aborted when the client leaves. A connection's requests share one, as it is slow to make. */
export function leavingOf({ socket }: IncomingMessage): AbortController {
  const leaving = leavings.get(socket) ?? new AbortController();
  leavings.set(socket, leaving);
  return leaving;
}

/**
 * Calls `end` once, when a response has gone out or its client has left. Node closes only the response that a
 * connection is writing, so those that a client has pipelined behind it are ended from the socket.
 */
export function whenOver({ socket }: IncomingMessage, response: ServerResponse, end: () => void): void {
  if (socket.destroyed) end();
  else if (response.socket) response.once('close', end);
  else whenEitherCloses(socket, response, end);
}

function whenEitherCloses(socket: Socket, response: ServerResponse, end: () => void): void {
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
