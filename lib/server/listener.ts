import { once } from 'node:events';
import type { Server, ServerResponse } from 'node:http';
import { type AddressInfo, Server as NetServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { BertmcnError, messageOf, systemCode } from '../errors.js';
import { SERVER_LIMITS } from '../limits.js';
import { whenOver } from './exchange.js';

/** Milliseconds with no request, after which an open connection is taken to have none on its way. */
const QUIET = 200;

const LISTEN_FAULTS: Record<string, string> = {
  EADDRINUSE: 'another program has that port. Stop it, or choose another port',
  EACCES: 'permission denied. Choose a port above 1023',
  EADDRNOTAVAIL: 'this machine has no such address. Check the host',
  ENOTFOUND: 'the host is unknown. Check its name',
};

/** An HTTP server's connections, from listening to draining. */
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
      // Silence is the client's fault only while it should be sending or reading.
      response.on('timeout', () => (response.writableEnded || !request.complete) && response.destroy());
      whenOver(request, response, () => {
        this.#open.delete(response);
        this.#ended++;
      });
    });
  }

  async listen(host: string, port: number): Promise<AddressInfo> {
    try {
      await once(this.#server.listen({ host, port, backlog: 4096 }), 'listening');
    } catch (error) {
      const reason = LISTEN_FAULTS[systemCode(error) ?? ''] ?? messageOf(error);
      const message = `Cannot listen on port ${port} of ${host}: ${reason}.`;
      throw new BertmcnError('ADDRESS_UNAVAILABLE', message, { cause: error });
    }
    return this.#server.address() as AddressInfo;
  }

  /** Goes on accepting for `delay` seconds, and then answers whatever the open connections have sent. */
  async drain(delay: number): Promise<void> {
    this.isDraining = true;
    for (const response of this.#open) if (!response.headersSent) response.shouldKeepAlive = false;
    await sleep(1000 * delay);
    // HTTP's own `close` would also cut the idle connections, on which a request may be on its way.
    const closed = new Promise((resolve) => NetServer.prototype.close.call(this.#server, resolve));
    let hasConnections = true;
    void closed.then(() => (hasConnections = false));
    for (let seen = -1; hasConnections && (this.#open.size > 0 || seen !== this.#ended); ) {
      seen = this.#ended;
      await Promise.race([closed, sleep(QUIET)]);
    }
    this.#server.closeAllConnections();
    this.#server.close();
    await closed;
  }
}
