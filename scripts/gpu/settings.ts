import { parseArgs } from 'node:util';
import type { Device } from '../../lib/model/device.js';

/** Steps are multiples of 16, because training on a GPU reports its losses only that often. */
const FULL = { window: { skipped: 32, timed: 320 }, concepts: Infinity, phrases: 16_384, seconds: 4 };
const QUICK = { window: { skipped: 16, timed: 16 }, concepts: 80, phrases: 64, seconds: 0.1 };

const { values } = parseArgs({
  options: {
    device: { type: 'string', default: 'cuda' },
    encoder: { type: 'string', multiple: true, default: ['minilm', 'bert-base-uncased'] },
    python: { type: 'string' },
    quick: { type: 'boolean', default: false },
  },
});
if (!/^(cpu|cuda(:\d+)?)$/.test(values.device))
  throw new Error(`--device must be cuda, cuda:N or cpu, but got '${values.device}'.`);

export const settings = {
  device: values.device as Device,
  /** The CPU serves only to check this script. */
  onGpu: values.device !== 'cpu',
  encoders: values.encoder,
  /** A Python that has torch and transformers already. */
  python: values.python,
  quick: values.quick,
  sizes: values.quick ? QUICK : FULL,
};
