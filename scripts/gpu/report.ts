import type { Workload } from './data.js';
import type { Race, Rates } from './race.js';
import { settings } from './settings.js';

/** How many times the peer's rate we aim for. */
const AIMS: Rates = { training: 5, prediction: 3 };
const HEADINGS = ['Encoder', 'Work', 'Ours, phrases/s', 'Hugging Face', 'Ratio', 'Aim'];

const whole = (value: number) => Math.round(value).toLocaleString('en-US');

/** As Markdown. */
export function report(races: Race[], { concepts, batchSize }: Workload): string {
  const rows = races.flatMap(({ encoder, ours, peer }) =>
    (['training', 'prediction'] as const).map((work) => {
      const ratio = ours[work] / peer[work];
      const aim = `${AIMS[work]}x, ${ratio >= AIMS[work] ? 'met' : 'missed'}`;
      return [encoder, work, whole(ours[work]), whole(peer[work]), `${ratio.toFixed(2)}x`, aim];
    }),
  );
  const { hardware, versions } = races[0].peer;
  return [
    `On ${hardware}, against ${versions}. One run each.`,
    `Training is on batches of ${batchSize}; prediction finds the best 5 of ${whole(concepts.length)} concepts.`,
    settings.onGpu && !settings.quick
      ? 'Both train in bf16. We predict in fp16, and the peer in bf16.'
      : 'This run only checks the script: its figures mean nothing.',
    '',
    ...[HEADINGS, HEADINGS.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`),
  ].join('\n');
}
