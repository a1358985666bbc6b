/** Rejections sent per turn of the event loop. Clients retry at once, so this also bounds the requests read. */
const PER_TURN = 16;
/** Beyond this many, rejections are sent at once: pipelined requests are unbounded, and each holds memory. */
const MAX_WAITING = 4096;
/** After this many turns without a new connection, the accept queue is taken to be empty. */
const QUIET_TURNS = 4;

/**
 * Paces 429 responses while new connections are arriving. Node accepts only one connection per turn of the event loop,
 * and an overloaded server's turns are long, so new clients would wait for many seconds. Sending only a few rejections
 * per turn keeps the turns short.
 */
export class RejectionQueue {
  readonly #waiting: (() => void)[] = [];
  #shortTurns = 0;

  noteConnection(): void {
    if (this.#shortTurns === 0) setImmediate(this.#turn);
    this.#shortTurns = QUIET_TURNS;
  }

  add(send: () => void): void {
    if (this.#shortTurns === 0 || this.#waiting.length >= MAX_WAITING) send();
    else this.#waiting.push(send);
  }

  readonly #turn = (): void => {
    const goesOn = --this.#shortTurns > 0;
    if (goesOn) setImmediate(this.#turn);
    for (const send of this.#waiting.splice(0, goesOn ? PER_TURN : Infinity)) send();
  };
}
