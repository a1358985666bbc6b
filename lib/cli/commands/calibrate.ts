import type { CalibrateOptions } from '../../index.js';
import type { DeviceOptions } from '../../model/device.js';
import { type Context, split } from '../context.js';
import { DEVICE_FLAGS, openModel, saveModel } from '../models.js';
import { checkOutputAgainst } from '../outputs.js';
import { savedSummary } from '../summary.js';

type CalibrateFlags = CalibrateOptions & DeviceOptions & { output: string };

export async function calibrateCommand(
  context: Context,
  folder: string,
  data: string,
  { output, ...flags }: CalibrateFlags,
) {
  const [device, options] = split(flags, DEVICE_FLAGS);
  await checkOutputAgainst(output, { data });
  await using model = await openModel(context, folder, device);
  await using calibrated = await model.calibrate(data, { ...options, ...context.progress });
  await saveModel(context, calibrated, output);
  await context.print(savedSummary(calibrated.info, output));
}
