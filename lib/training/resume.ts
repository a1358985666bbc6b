import { statfs } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import { z } from 'zod';
import { BertmcnError } from '../errors.js';
import { checkReplaceable, type FolderKind, realFolder, removeFolder, sibling } from '../io/folder.js';
import { type Inputs, requireApart } from '../io/inputs.js';
import { withLock } from '../io/lock.js';
import type { Placement } from '../model/addon.js';
import type { ProgressOptions } from '../progress.js';
import { JOURNAL_FOLDER, readEntry } from './checkpoint-store.js';
import { Checkpointer } from './checkpointer.js';
import { sizeOf } from './memory.js';
import type { RunIdentity } from './run-identity.js';

/** A run with an `output` keeps a checkpoint beside it, in `OUTPUT.checkpoint`, until the result is saved. */
export interface ResumeOptions {
  /** Steps between two checkpoints. Default: one every two minutes or so. An aborted run saves one too. */
  saveEvery?: number;
  /** `false` deletes the checkpoint of an unfinished run and starts afresh. By default it is carried on. */
  resume?: boolean;
}

export const resumeShape = {
  saveEvery: z.int().min(1).optional(),
  resume: z.boolean().optional(),
};

type RunOptions = ResumeOptions & ProgressOptions & { output?: string };

async function checkpointOf(output: string): Promise<string> {
  const folder = await realFolder(output);
  // Messages keep the user's own spelling where it leads to the same place.
  const given = `${output.replace(/\/+$/, '')}.checkpoint`;
  return resolve(given) === `${folder}.checkpoint` ? given : `${folder}.checkpoint`;
}

/** Refuses, before any work, an output that would harm other files or that cannot be written. */
export async function checkRunOutput(options: RunOptions & Inputs, kind: FolderKind): Promise<void> {
  const { output, saveEvery } = options;
  if (output === undefined) {
    if (saveEvery === undefined) return;
    throw new BertmcnError('INVALID_OPTION', "saveEvery needs 'output', beside which the checkpoints lie.");
  }
  await requireApart(output, options);
  await checkReplaceable(output, kind);
  await checkReplaceable(await checkpointOf(output), JOURNAL_FOLDER);
}

async function requireDisk(output: string, folder: string, bytes: number): Promise<void> {
  const disk = await statfs(dirname(folder)).catch(() => undefined);
  // Some file systems report no size at all.
  if (!disk?.blocks) return;
  const free = disk.bsize * (process.getuid?.() === 0 ? disk.bfree : disk.bavail);
  if (bytes <= free) return;
  const cause = `it takes at least ${sizeOf(bytes)}, and the disk has ${sizeOf(free)} free`;
  throw new BertmcnError('FILE_ACCESS', `Cannot write ${output}: ${cause}. Free some space and try again.`);
}

export interface RunPlan {
  /** Called only where there is an output. */
  identify(): Promise<RunIdentity>;
  placement: Placement;
  /** The least that the output takes on the disk. */
  outputBytes: number;
}

/**
 * Runs `work`, which trains and then writes `output`, as the only run for that folder. It gets a journal with what an
 * earlier process left. With no `output`, it gets none.
 */
export async function resumably<Result>(
  { output, saveEvery, resume = true, signal, onProgress }: RunOptions,
  plan: RunPlan,
  work: (journal?: Checkpointer) => Promise<Result>,
): Promise<Result> {
  if (output === undefined) return work();
  const tell = (message: string) => onProgress?.({ type: 'notice', level: 'info', message });
  const [folder, path, run] = [await realFolder(output), await checkpointOf(output), await plan.identify()];
  const { device, threads } = plan.placement;
  const placement = device === 'cpu' ? `${threads} CPU thread${threads > 1 ? 's' : ''}` : device;

  const alone = async (): Promise<Result> => {
    if (!resume) await removeFolder(path, JOURNAL_FOLDER);
    const earlier = await readEntry(path, output, run);
    await requireDisk(output, folder, plan.outputBytes);
    if (earlier) tell(`Carrying on from ${earlier.reached}.`);
    if (earlier && earlier.placement !== placement)
      tell(`It began on ${earlier.placement}, so on ${placement} it may end otherwise than an unbroken run.`);
    await using journal = new Checkpointer({ path, run, placement, saveEvery, onProgress }, earlier);
    const result = await work(journal).catch(async (error: unknown) => {
      const code = error instanceof BertmcnError && error.code;
      // These two come only between steps. Any other fault may have left one half done.
      if (code === 'ABORTED' || code === 'OUTPUT_REFUSED') await journal.save();
      if (journal.reached && code !== 'DIVERGED' && code !== 'BAD_CHECKPOINT') {
        const again = resume ? 'Run the same again' : 'Run it again without resume: false (--no-resume)';
        tell(`The run is saved at ${journal.reached}, in ${path}. ${again} to carry on.`);
      }
      throw error;
    });
    await removeFolder(path, JOURNAL_FOLDER).catch((error: BertmcnError) =>
      onProgress?.({ type: 'notice', level: 'warning', message: `The checkpoint stays. ${error.message}` }),
    );
    return result;
  };
  const waiting = () => tell(`Waiting for another run to finish ${output}.`);
  return withLock(sibling(folder, 'training'), alone, { signal, onProgress: waiting });
}
