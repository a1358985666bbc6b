/** Each answer brings its client's next request, so this is about how many a turn of the event loop then reads. */
const PER_TURN = 16;
/** Past this, waiting would only hold memory: a client may pipeline any number. */
const MOST_WAITING = 4096;
/** Turns with no new connection, after which none is taken to be waiting. */
const QUIET_TURNS = 4;

/**
 * Node accepts only one connection in each turn of the event loop, and an overloaded server's turns are long. New
 * clients would wait for many seconds, so while they come, refusals go out a few at a time, which keeps the turns short.
 */
export class Refusals {
  readonly #waiting: (() => void)[] = [];
  #shortTurns = 0;

  noteConnection(): void {
    if (this.#shortTurns === 0) setImmediate(this.#turn);
    this.#shortTurns = QUIET_TURNS;
  }

  add(send: () => void): void {
    if (this.#shortTurns === 0 || this.#waiting.length >= MOST_WAITING) send();
    else this.#waiting.push(send);
  }

  readonly #turn = (): void => {
    const goesOn = --this.#shortTurns > 0;
    if (goesOn) setImmediate(this.#turn);
    for (const send of this.#waiting.splice(0, goesOn ? PER_TURN : Infinity)) send();
  };
}
