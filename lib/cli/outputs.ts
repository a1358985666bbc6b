import { type Inputs, requireApart } from '../io/inputs.js';
import { checkOutput } from './models.js';

/** Refuses an output folder that is not fit for a model, or that would take one of `inputs` with it. */
export async function checkOutputAgainst(folder: string, inputs: Inputs): Promise<void> {
  if (folder !== '') await requireApart(folder, inputs);
  await checkOutput(folder);
}
