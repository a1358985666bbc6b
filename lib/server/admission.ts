import { SERVER_LIMITS } from '../limits.js';
import { SMALL_CALL } from '../serving/batcher.js';

/** A request's reservation in the queue. Its weight is the request's cost, measured in phrases. */
export interface Reservation {
  lane?: Lane;
  weight: number;
}

interface Lane {
  requests: number;
  weight: number;
}

/**
 * Admission control for the requests that are being read, answered or written. Small and bulk requests are counted
 * separately, so that bulk work never causes a small request to be rejected.
 */
export class Admission {
  readonly lanes: Record<'small' | 'bulk', Lane> = {
    small: { requests: 0, weight: 0 },
    bulk: { requests: 0, weight: 0 },
  };

  constructor(readonly maxQueue: number) {}

  /** Makes a reservation, or changes its weight. Returns false, and leaves it released, if there is no room. */
  admit(reservation: Reservation, weight: number): boolean {
    this.release(reservation);
    const lane = this.lanes[weight <= SMALL_CALL ? 'small' : 'bulk'];
    const isHeavy = lane === this.lanes.bulk && lane.weight >= SERVER_LIMITS.queuedPhrases;
    if (isHeavy || lane.requests >= this.maxQueue) return false;
    reservation.lane = lane;
    // The weight is capped, so that one request cannot fill the queue.
    reservation.weight = Math.min(weight, SERVER_LIMITS.requestPhrases);
    lane.requests++;
    lane.weight += reservation.weight;
    return true;
  }

  release(reservation: Reservation): void {
    if (!reservation.lane) return;
    reservation.lane.requests--;
    reservation.lane.weight -= reservation.weight;
    reservation.lane = undefined;
  }
}
