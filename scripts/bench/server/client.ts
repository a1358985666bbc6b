// A load generator on bare sockets. It shares the machine with the server, so it does as little as it can.
import { once } from 'node:events';
import { connect, type Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';

/** Milliseconds, by HTTP status. */
export type Latencies = Map<number, number[]>;

export function requestOf(body: object): Buffer {
  const json = JSON.stringify(body);
  const headers = `Host: localhost\r\nContent-Type: application/json\r\nContent-Length: ${Buffer.byteLength(json)}`;
  return Buffer.from(`POST /predict HTTP/1.1\r\n${headers}\r\n\r\n${json}`);
}

const shared = Buffer.alloc(2 ** 16);

class Connection {
  readonly socket: Socket;
  #status = 0;
  #bytesLeft = 0;
  #answered?: (status: number) => void;

  constructor(port: number) {
    const onread = { buffer: shared, callback: (length: number) => this.#read(length) };
    this.socket = connect({ port, host: '127.0.0.1', noDelay: true, onread });
  }

  send(request: Buffer, answered: (status: number) => void): void {
    this.#answered = answered;
    this.socket.write(request);
  }

  #read(length: number): boolean {
    if (this.#bytesLeft === 0) {
      const end = shared.indexOf('\r\n\r\n') + 4;
      const head = shared.toString('latin1', 0, end);
      this.#status = Number(head.slice(9, 12));
      this.#bytesLeft = end + Number(/content-length: (\d+)/i.exec(head)?.[1]);
    }
    this.#bytesLeft -= length;
    if (this.#bytesLeft === 0) this.#answered?.(this.#status);
    return true;
  }
}

export class Client {
  #sent = 0;

  private constructor(
    private readonly connections: Connection[],
    private readonly requests: Buffer[],
  ) {}

  static async open(port: number, count: number, requests: Buffer[]): Promise<Client> {
    const connections = Array.from({ length: count }, () => new Connection(port));
    await Promise.all(connections.map(({ socket }) => once(socket, 'connect')));
    return new Client(connections, requests);
  }

  #send(connection: Connection, since: number, latencies: Latencies, then: () => void): void {
    connection.send(this.requests[this.#sent++ % this.requests.length], (status) => {
      if (!latencies.has(status)) latencies.set(status, []);
      latencies.get(status)?.push(performance.now() - since);
      then();
    });
  }

  /** Each connection sends its next request when it has an answer. */
  async keepBusy(seconds: number): Promise<Latencies> {
    const latencies: Latencies = new Map();
    const end = performance.now() + 1000 * seconds;
    const run = (connection: Connection) =>
      new Promise<void>((resolve) => {
        const next = () =>
          performance.now() < end ? this.#send(connection, performance.now(), latencies, next) : resolve();
        next();
      });
    await Promise.all(this.connections.map(run));
    return latencies;
  }

  /** Sends at a fixed rate, however the server does. What is due while no connection is free is not sent. */
  async offer(perSecond: number, seconds: number): Promise<Latencies> {
    const latencies: Latencies = new Map();
    const free = [...this.connections];
    const start = performance.now();
    for (let due = 0; due < perSecond * seconds; await sleep(1)) {
      for (const now = performance.now(); due < ((now - start) / 1000) * perSecond; due++) {
        const connection = free.pop();
        if (connection) this.#send(connection, now, latencies, () => free.push(connection));
      }
    }
    while (free.length < this.connections.length) await sleep(5);
    return latencies;
  }

  [Symbol.dispose](): void {
    for (const { socket } of this.connections) socket.destroy();
  }
}
