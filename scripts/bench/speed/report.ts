import { cpus } from 'node:os';
import { loadRuntime } from '../../../lib/model/device.js';
import type { Sample } from './contestants/protocol.js';
import { settings } from './settings.js';

/** One line of the table. */
export interface Line {
  work: string;
  against: string;
  /** Less is better only for seconds. */
  unit: 's' | 'phrases/s' | 'GFLOP/s';
  ours: Sample[];
  /** One for each of ours, one for all of them, or none. */
  peer: Sample[];
  note: string;
}

export interface Result {
  lines: Line[];
  machine: string;
  time: string;
}

export async function describeMachine(): Promise<string> {
  const { kernels, torchVersion } = await loadRuntime();
  const software = `libtorch ${torchVersion}, Node ${process.versions.node}`;
  return `${cpus()[0].model}, ${settings.threads} threads, ${kernels} kernels, ${software}`;
}

export function figure(value: number): string {
  const digits = value >= 100 ? 0 : value >= 10 ? 1 : 2;
  return value.toLocaleString('en-US', { minimumFractionDigits: digits, maximumFractionDigits: digits });
}

function median(samples: Sample[], key: keyof Sample): number | undefined {
  const sorted = samples.flatMap((sample) => sample[key] ?? []).sort((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return sorted.length > 0 ? (sorted[Math.floor(middle)] + sorted[Math.ceil(middle)]) / 2 : undefined;
}

function ratioOf({ unit, ours, peer }: Line): string {
  const [our, their] = [median(ours, 'value'), median(peer, 'value')];
  if (our === undefined || their === undefined) return '-';
  const ratio = (a: number, b: number) => (unit === 's' ? b / a : a / b);
  const each = ours.map(({ value }, run) => ratio(value, (peer[run] ?? peer[0]).value));
  const range = each.length > 1 ? ` (${figure(Math.min(...each))}-${figure(Math.max(...each))})` : '';
  return `${figure(ratio(our, their))}x${range}`;
}

function cellsOf(line: Line): string[] {
  const both = (key: keyof Sample, unit = '') =>
    [line.ours, line.peer].map((samples) => {
      const value = median(samples, key);
      return value === undefined ? '-' : `${figure(value)}${unit}`;
    });
  return [
    line.work,
    line.against,
    ...both('value', ` ${line.unit}`),
    ratioOf(line),
    both('peakMegabytes').join(' / '),
    both('loadSeconds').join(' / '),
    String(line.ours.length),
  ];
}

const HEADINGS = ['Work', 'Peer', 'Ours', "Peer's", 'Ratio (range)', 'Peak MB', 'Load, s', 'Runs'];

/** As Markdown. */
export function report(results: Result[], machine: string): string {
  const rows = [HEADINGS, HEADINGS.map(() => '---'), ...results.flatMap(({ lines }) => lines.map(cellsOf))];
  const notes = results.flatMap((result) => {
    const measured = `Measured ${result.time}${result.machine === machine ? '' : ` on ${result.machine}`}.`;
    return result.lines.map(({ work, note }) => `- **${work}.** ${note} ${measured}`);
  });
  return [
    `${settings.encoder} on ${machine}.`,
    settings.quick ? 'A smoke test: the figures mean nothing.' : 'Medians. A ratio above 1 is in our favour.',
    "Memory and load time are ours / the peer's.",
    '',
    ...rows.map((cells) => `| ${cells.join(' | ')} |`),
    '',
    ...notes,
  ].join('\n');
}
