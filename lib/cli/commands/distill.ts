import { type DistillOptions, distill } from '../../index.js';
import type { DeviceOptions } from '../../model/device.js';
import { type Context, split } from '../context.js';
import { DEVICE_FLAGS, openModel } from '../models.js';
import { checkOutputAgainst } from '../outputs.js';
import { savedSummary } from '../summary.js';

type DistillFlags = Omit<DistillOptions, 'teacher'> & DeviceOptions & { output: string };

export async function distillCommand(
  context: Context,
  folder: string,
  phrases: string | undefined,
  flags: DistillFlags,
) {
  const [device, options] = split(flags, DEVICE_FLAGS);
  await checkOutputAgainst(flags.output, { ...flags, teacher: folder, phrases });
  await using teacher = await openModel(context, folder, device);
  await using student = await distill({ ...options, teacher, phrases, ...context.progress });
  await context.print(savedSummary(student.info, flags.output));
}
