import type { Writable } from 'node:stream';
import { type Message, sourceOf } from '../../errors.js';
import type { EpochProgress, Notice, Progress } from '../../progress.js';
import { asFlags } from './messages.js';
import { escapeControls, excerpt, grouped, percent, widthOf } from './text.js';

export type Output = Writable & { isTTY?: boolean; columns?: number };

/** What a progress bar shows. */
interface BarState {
  /** Identifies the bar: another name starts a new one. */
  name: string;
  /** The amounts in words, such as `12.0/90.9 MB`. */
  detail: string;
  done: number;
  total?: number;
}

/** The milliseconds before progress is first shown, and between two updates. */
const INTERVALS = {
  terminal: { first: 200, every: 100 },
  log: { first: 3000, every: 15_000 },
};
const BAR_WIDTH = { min: 10, max: 24 };
const CLEAR_LINE = '\r\x1b[K';
/** A run with more epochs than this logs only those that were validated, and the last. */
const MAX_EPOCH_LINES = 20;

function duration(milliseconds: number): string {
  const seconds = Math.max(1, Math.round(milliseconds / 1000));
  const minutes = Math.floor(seconds / 60);
  if (minutes === 0) return `${seconds}s`;
  const [large, small] = minutes < 60 ? [minutes, seconds] : [Math.floor(minutes / 60), minutes];
  const rest = String(small % 60).padStart(2, '0');
  return minutes < 60 ? `${large}m ${rest}s` : `${large}h ${rest}m`;
}

function runName({ stage, fold }: Pick<EpochProgress, 'stage' | 'fold'>): string {
  if (fold !== undefined) return `Out-of-fold run ${fold}`;
  return {
    train: 'Training',
    'held-out': 'Learning the held-out phrases',
    distill: 'Distilling',
    pretrain: 'Pre-training',
  }[stage];
}

function barStateOf(event: Exclude<Progress, Notice | EpochProgress>): BarState {
  const { done, total } = event;
  const amounts = total === undefined ? [done] : [done, total];
  switch (event.type) {
    case 'download': {
      const detail = `${amounts.map((bytes) => (bytes / 1e6).toFixed(1)).join('/')} MB`;
      return { name: event.name, detail, done, total };
    }
    case 'step': {
      // The multi-label loss is a mean over the vocabulary, and would show as 0.000.
      const loss = event.stage === 'pretrain' ? event.loss.toPrecision(3) : event.loss.toFixed(3);
      const detail = `${event.stage === 'pretrain' ? '' : `epoch ${event.epoch}/${event.epochs}, `}step ${done}/${total}, loss ${loss}`;
      return { name: runName(event), detail, done, total };
    }
    case 'encode': {
      if (event.stage === 'corpus')
        return { name: 'Reading the corpus', detail: `${grouped(done)} tokens`, done, total };
      const name = event.stage === 'index' ? 'Indexing' : 'Evaluating';
      return { name, detail: `${amounts.map(grouped).join('/')} ${event.unit ?? 'phrases'}`, done, total };
    }
  }
}

/** The line must not wrap, or it could not be redrawn. In a narrow terminal the bar is dropped first. */
function barLine(name: string, fraction: number | undefined, stats: string, columns: number): string {
  const room = columns - 1 - widthOf(stats);
  const label = excerpt(name, Math.max(room - 2, BAR_WIDTH.min));
  const width = Math.min(BAR_WIDTH.max, room - widthOf(label) - 2);
  if (fraction === undefined || width < BAR_WIDTH.min) return excerpt(`${label}: ${stats}`, columns - 1);
  return `${label} ${'█'.repeat(Math.floor(fraction * width)).padEnd(width, '░')} ${stats}`;
}

/** Shows progress, notices and errors: as a bar on a terminal, and as an occasional line in a log. */
export class Reporter {
  /** Shows only warnings and errors. */
  quiet = false;
  /** The running command's positional arguments, which messages must not call flags. */
  argumentNames: string[] = [];
  readonly #output: Output;
  readonly #now: () => number;
  readonly #isTerminal: boolean;
  #bar?: { name: string; done: number; doneAtStart: number; startedAt: number; showAt: number };
  #isBarDrawn = false;

  constructor(output: Output, now = () => performance.now()) {
    this.#output = output;
    this.#now = now;
    this.#isTerminal = output.isTTY === true && process.env.TERM !== 'dumb';
  }

  show(event: Progress): void {
    if (event.type === 'notice') this.notice(event.level, sourceOf(event));
    else if (event.type === 'epoch') this.#showEpoch(event);
    else this.showBar(barStateOf(event));
  }

  notice(level: Notice['level'], message: Message): void {
    if (level === 'warning') this.#line(`warning: ${asFlags(message, this.argumentNames)}`);
    else if (!this.quiet) this.#line(asFlags(message, this.argumentNames));
  }

  fail(message: Message): void {
    this.#line(`error: ${asFlags(message, this.argumentNames)}`);
  }

  showBar({ name, detail, done, total }: BarState): void {
    if (this.quiet) return;
    if (total !== undefined && done >= total) {
      this.#bar = undefined;
      this.clear();
      return;
    }
    const now = this.#now();
    const interval = this.#isTerminal ? INTERVALS.terminal : INTERVALS.log;
    if (this.#bar?.name !== name || done < this.#bar.done) {
      this.#bar = { name, done, doneAtStart: done, startedAt: now, showAt: now + interval.first };
    }
    const bar = Object.assign(this.#bar, { done });
    if (now < bar.showAt) return;
    bar.showAt = now + interval.every;

    const rate = (done - bar.doneAtStart) / (now - bar.startedAt);
    const stats = total && rate > 0 ? `${detail}, ${duration((total - done) / rate)} left` : detail;
    if (this.#isTerminal) {
      const line = barLine(name, total ? done / total : undefined, stats, this.#output.columns || 80);
      this.#output.write(CLEAR_LINE + line);
      this.#isBarDrawn = true;
    } else this.#line(`${name}: ${stats}`);
  }

  /** Erases the bar, so that something else can be written. */
  clear(): void {
    if (this.#isBarDrawn) this.#output.write(CLEAR_LINE);
    this.#isBarDrawn = false;
  }

  #showEpoch(event: EpochProgress): void {
    const { epoch, epochs, loss, validation } = event;
    if (event.stage === 'pretrain') return;
    if (epochs > MAX_EPOCH_LINES && epoch < epochs && !validation) return;
    const metric = validation?.f1 === undefined ? 'accuracy' : 'F1';
    const score = validation ? `, validation ${metric} ${percent(validation.f1 ?? validation.accuracy)}` : '';
    this.notice('info', `${runName(event)}: epoch ${epoch}/${epochs}, loss ${loss.toFixed(3)}${score}`);
  }

  #line(text: string): void {
    this.clear();
    this.#output.write(`${escapeControls(text)}\n`);
  }
}
