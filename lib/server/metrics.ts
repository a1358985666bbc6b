import { Counter, Gauge, Histogram, Registry } from 'prom-client';
import type { Prediction, Predictor } from '../index.js';
import type { Admission } from './admission.js';

const DURATION_BUCKETS = [0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30];

/** One server's Prometheus metrics. For privacy, no label holds a concept or anything that a client sent. */
export class Metrics {
  readonly registry = new Registry();
  readonly #durations;
  readonly #watched;
  readonly #unsupportedLanguage;
  readonly #statuses = { exact: 0, predicted: 0, unsure: 0, 'no-match': 0, empty: 0 };

  constructor(admission: Admission, model: () => Predictor) {
    const registers = [this.registry];
    const statuses = this.#statuses;
    this.#durations = new Histogram({
      name: 'bertmcn_request_duration_seconds',
      help: 'Requests, by operation and HTTP status. 499 is a client that left.',
      labelNames: ['operation', 'status'],
      buckets: DURATION_BUCKETS,
      registers,
    });
    new Counter({
      name: 'bertmcn_predictions_total',
      help: 'Phrases and mentions, by the status of their answer.',
      labelNames: ['status'],
      registers,
      collect() {
        this.reset();
        for (const [status, count] of Object.entries(statuses)) this.inc({ status }, count);
      },
    });
    this.#watched = new Counter({
      name: 'bertmcn_watched_mentions_total',
      help: 'Mentions that are on the watchlist, or may be.',
      registers,
    });
    this.#unsupportedLanguage = new Counter({
      name: 'bertmcn_unsupported_language_total',
      help: 'Phrases and passages that were not read, because they are not English.',
      registers,
    });
    new Gauge({
      name: 'bertmcn_queue_requests',
      help: 'Requests that are waiting or running.',
      labelNames: ['lane'],
      registers,
      collect() {
        for (const [lane, { requests }] of Object.entries(admission.lanes)) this.set({ lane }, requests);
      },
    });
    new Gauge({
      name: 'bertmcn_model_info',
      help: 'The model that is answering.',
      labelNames: ['model_id'],
      registers,
      collect() {
        this.reset();
        this.set({ model_id: model().info.modelId }, 1);
      },
    });
  }

  countRequest(operation: string, status: number, seconds: number): void {
    this.#durations.observe({ operation, status }, seconds);
  }

  countPredictions(predictions: (Prediction & { watched?: boolean })[]): void {
    for (const { status, watched, unsupportedLanguage } of predictions) {
      this.#statuses[status]++;
      if (watched) this.#watched.inc();
      if (unsupportedLanguage) this.#unsupportedLanguage.inc();
    }
  }
}
