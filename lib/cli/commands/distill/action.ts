import { type DistillOptions, distill } from '../../../index.js';
import type { DeviceOptions } from '../../../model/device.js';
import type { Context } from '../../context.js';
import { split } from '../../flags/values.js';
import { checkModelOutput, DEVICE_FLAGS, openModel } from '../../shared/models.js';
import { savedSummary } from '../../shared/summary.js';

type DistillFlags = Omit<DistillOptions, 'teacher'> & DeviceOptions & { output: string };

export async function action(
  context: Context,
  folder: string,
  phrases: string | undefined,
  flags: DistillFlags,
) {
  const [device, options] = split(flags, DEVICE_FLAGS);
  await checkModelOutput(flags.output, { ...flags, teacher: folder, phrases });
  await using teacher = await openModel(context, folder, device);
  await using student = await distill({ ...options, teacher, phrases, ...context.progress });
  await context.print(savedSummary(student.info, flags.output));
}
