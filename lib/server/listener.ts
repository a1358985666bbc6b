import { once } from 'node:events';
import type { Server, ServerResponse } from 'node:http';
import { type AddressInfo, Server as NetServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { BertmcnError, messageOf, systemCode } from '../errors.js';
import { SERVER_LIMITS } from '../limits.js';
import { onResponseEnd } from './connection.js';

/** While draining, connections that are silent for this long are taken to be idle. */
const QUIET_MS = 200;

const LISTEN_ERRORS: Record<string, string> = {
  EADDRINUSE: 'another program has that port. Stop it, or choose another port',
  EACCES: 'permission denied. Choose a port above 1023',
  EADDRNOTAVAIL: 'this machine has no such address. Check the host',
  ENOTFOUND: 'the host is unknown. Check its name',
};

/** Manages an HTTP server's connections: listening, timeouts and graceful shutdown. */
export class Listener {
  isDraining = false;
  readonly #server: Server;
  readonly #open = new Set<ServerResponse>();
  #ended = 0;

  constructor(server: Server) {
    this.#server = server;
    server.setTimeout(1000 * SERVER_LIMITS.clientSeconds);
    server.prependListener('request', (request, response) => {
      this.#open.add(response);
      if (this.isDraining) response.shouldKeepAlive = false;
      // A timeout ends the request only while we wait for the client, not while the model is working.
      response.on('timeout', () => (response.writableEnded || !request.complete) && response.destroy());
      onResponseEnd(request, response, () => {
        this.#open.delete(response);
        this.#ended++;
      });
    });
  }

  async listen(host: string, port: number): Promise<AddressInfo> {
    try {
      await once(this.#server.listen({ host, port, backlog: 4096 }), 'listening');
    } catch (error) {
      const reason = LISTEN_ERRORS[systemCode(error) ?? ''] ?? messageOf(error);
      const message = `Cannot listen on port ${port} of ${host}: ${reason}.`;
      throw new BertmcnError('ADDRESS_UNAVAILABLE', message, { cause: error });
    }
    return this.#server.address() as AddressInfo;
  }

  /** Keeps accepting connections for `delay` seconds, then answers the requests already sent, and closes. */
  async drain(delay: number): Promise<void> {
    this.isDraining = true;
    for (const response of this.#open) if (!response.headersSent) response.shouldKeepAlive = false;
    await sleep(1000 * delay);
    // `http.Server.close` would also cut idle connections, on which a request may already be in transit.
    const closed = new Promise((resolve) => NetServer.prototype.close.call(this.#server, resolve));
    let hasConnections = true;
    void closed.then(() => (hasConnections = false));
    for (let seen = -1; hasConnections && (this.#open.size > 0 || seen !== this.#ended); ) {
      seen = this.#ended;
      await Promise.race([closed, sleep(QUIET_MS)]);
    }
    this.#server.closeAllConnections();
    this.#server.close();
    await closed;
  }
}
