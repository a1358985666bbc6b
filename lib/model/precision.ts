import { BertmcnError } from '../errors.js';
import type { Precision } from './types.js';

export const PRECISIONS = ['fp32', 'int8', 'fp16'] as const satisfies Precision[];

export type ByPrecision<Value> = Partial<Record<Precision, Value>>;

/**
 * Quantizing to int8 runs these to measure each layer's usual inputs. They need not resemble a model's own phrases.
 * Saved int8 calibrations were measured with them, so changing them changes the saved format.
 */
// biome-ignore format: a phrase a line would fill the screen
export const SAMPLE_PHRASES = [
  'pain', 'Nausea', 'tired', 'itchy rash', 'weight gain', 'Muscle weakness', 'bad dreams',
  'ibuprofen 200 mg', "couldn't get out of bed", 'ringing in both ears', 'my knees are stiff and sore',
  'SOB on exertion', 'Type 2 diabetes mellitus', 'Abnormality of the cardiac septa',
  'hereditary nonpolyposis colon cancer', 'felt like my heart was racing all night!',
  'brain fog, forgetful', 'severe stomache cramps', 'low mood', 'Elevated hepatic transaminase (finding)',
  'no appetite since Monday', 'blurry vision', 'BRCA1 deficiency',
  'Thanks, I will call the office tomorrow.', 'pins and needles in my left hand', 'mal de tête',
  'dry mouth',
];

/** The precisions that an encoder runs at, fp32 first. */
export function precisionsOf(device: string, hasKernels: boolean): Precision[] {
  if (device !== 'cpu') return ['fp32', 'fp16'];
  return hasKernels ? ['fp32', 'int8'] : ['fp32'];
}

export function refusePrecision(precision: Precision, device: string): never {
  let cause = 'it needs a CPU with AVX2 or NEON, and attention heads whose width is a multiple of 8';
  if (precision === 'fp16') cause = "it is for CUDA. On a CPU, use 'int8'";
  else if (device !== 'cpu') cause = "it is for the CPU. On CUDA, use 'fp16'";
  throw new BertmcnError('UNSUPPORTED', `Cannot predict in ${precision} on ${device}: ${cause}.`);
}
