import { SERVER_LIMITS } from '../limits.js';
import { SMALL_CALL } from '../serving/batcher.js';

/** A request's place in the queue. Its weight is about the number of phrases that it takes to answer. */
export interface Place {
  lane?: Lane;
  weight: number;
}

interface Lane {
  requests: number;
  weight: number;
}

/**
 * Bounds the requests that are being read, answered or written. Small and bulk ones are counted apart, so that bulk
 * work never has a small request refused.
 */
export class Admission {
  readonly lanes: Record<'small' | 'bulk', Lane> = {
    small: { requests: 0, weight: 0 },
    bulk: { requests: 0, weight: 0 },
  };

  constructor(readonly maxQueue: number) {}

  /** Gives a request a place, or one of another weight. Where there is no room, it is left with none. */
  admit(place: Place, weight: number): boolean {
    this.release(place);
    const lane = this.lanes[weight <= SMALL_CALL ? 'small' : 'bulk'];
    const isHeavy = lane === this.lanes.bulk && lane.weight >= SERVER_LIMITS.queuedPhrases;
    if (isHeavy || lane.requests >= this.maxQueue) return false;
    place.lane = lane;
    // However heavy, one request leaves room for others.
    place.weight = Math.min(weight, SERVER_LIMITS.requestPhrases);
    lane.requests++;
    lane.weight += place.weight;
    return true;
  }

  release(place: Place): void {
    if (!place.lane) return;
    place.lane.requests--;
    place.lane.weight -= place.weight;
    place.lane = undefined;
  }
}
