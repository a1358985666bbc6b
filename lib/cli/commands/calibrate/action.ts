import { holdsPosts } from '../../../data/annotated/posts.js';
import type { CalibrateOptions } from '../../../index.js';
import type { DeviceOptions } from '../../../model/device.js';
import type { Context } from '../../context.js';
import { split } from '../../flags/values.js';
import { checkModelOutput, DEVICE_FLAGS, openModel, saveModel } from '../../shared/models.js';
import { checkDataFlags, openPostOptions, type PostFlags } from '../../shared/posts.js';
import { savedSummary } from '../../shared/summary.js';

type CalibrateFlags = CalibrateOptions & PostFlags & DeviceOptions & { output: string };

export async function action(
  context: Context,
  folder: string,
  data: string,
  { output, ...flags }: CalibrateFlags,
) {
  const [device, options] = split(flags, DEVICE_FLAGS);
  const isPosts = await holdsPosts(data, options);
  checkDataFlags(options, data, isPosts);
  await checkModelOutput(output, { data });
  await using model = await openModel(context, folder, device);
  await using posts = isPosts ? await openPostOptions(context, options, device) : undefined;
  await using calibrated = await model.calibrate(data, posts?.options ?? { ...options, ...context.progress });
  await saveModel(context, calibrated, output);
  await context.print(savedSummary(calibrated.info, output));
}
