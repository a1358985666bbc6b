import { statfs } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import { BertmcnError, messageOf, msg, option, quotedOption } from '../errors.js';
import { checkReplaceable, type FolderKind, realFolder, removeFolder, sibling } from '../io/folder.js';
import { type Inputs, requireApart } from '../io/inputs.js';
import { withLock } from '../io/lock.js';
import { inform, warn } from '../io/notices.js';
import { choosePlacement, type DeviceOptions } from '../model/device.js';
import { formatBytes, requireMemoryForEncoder, weightBytes } from '../model/memory.js';
import type { TrainingScope } from '../model/parameters.js';
import type { Placement } from '../model/types.js';
import type { EncoderConfig } from '../pretrained/types.js';
import type { ProgressOptions } from '../progress.js';
import { CHECKPOINT_FOLDER, readCheckpoint, readIdentity } from './checkpoint-store.js';
import { Checkpointer } from './checkpointer.js';
import { type Sources, watchIterables } from './iterables.js';
import type { RunContext } from './loop.js';
import type { ResumeOptions } from './options.js';
import type { RunIdentity } from './run-identity.js';

type RunOptions = ResumeOptions & ProgressOptions & DeviceOptions & Inputs & Sources & { output?: string };

async function checkpointPathOf(output: string): Promise<string> {
  const folder = await realFolder(output);
  // Messages keep the user's own spelling where it leads to the same place.
  const given = `${output.replace(/\/+$/, '')}.checkpoint`;
  return resolve(given) === `${folder}.checkpoint` ? given : `${folder}.checkpoint`;
}

/** Refuses, before any work, an output that would harm other files or that cannot be written. */
export async function checkRunOutput(options: RunOptions, kind: FolderKind): Promise<void> {
  const { output, saveEvery } = options;
  if (output === undefined) {
    if (saveEvery === undefined) return;
    throw new BertmcnError(
      'INVALID_OPTION',
      msg`${option('saveEvery')} needs ${quotedOption('output')}, beside which the checkpoints lie.`,
    );
  }
  await requireApart(output, options);
  await checkReplaceable(output, kind);
  await checkReplaceable(await checkpointPathOf(output), CHECKPOINT_FOLDER);
}

async function requireDisk(output: string, folder: string, bytes: number): Promise<void> {
  const disk = await statfs(dirname(folder)).catch(() => undefined);
  // Some file systems report no size at all.
  if (!disk?.blocks) return;
  const free = disk.bsize * (process.getuid?.() === 0 ? disk.bfree : disk.bavail);
  if (bytes <= free) return;
  const cause = `it takes at least ${formatBytes(bytes)}, and the disk has ${formatBytes(free)} free`;
  throw new BertmcnError('FILE_ACCESS', `Cannot write ${output}: ${cause}. Free some space and try again.`);
}

interface RunPlan {
  /** The encoder that the run works on, and how much of it is trained. Without `scope`, none of it is. */
  config: EncoderConfig;
  scope?: TrainingScope;
  /** The least that the output takes on the disk. Default: the size of the encoder's weights. */
  outputBytes?: number;
  /** What a checkpoint must match to be resumed. It is called only where there is an output. */
  identity(): Promise<RunIdentity>;
}

/**
 * The driver of every kind of training. A task opens a run, reads its data from the run's `options`, and then has the
 * run execute the training itself.
 */
export class TrainingRun<Options extends RunOptions> {
  private constructor(
    readonly options: Options,
    readonly placement: Placement,
  ) {}

  /** Checks the output before any work, watches the iterables among the options, and picks the device. */
  static async open<Options extends RunOptions>(
    options: Options,
    output: FolderKind,
    placement?: Placement,
  ): Promise<TrainingRun<Options>> {
    await checkRunOutput(options, output);
    return new TrainingRun(watchIterables(options), placement ?? (await choosePlacement(options)));
  }

  /** The identity of the run that this one would carry on, if there is one. */
  async unfinished(): Promise<RunIdentity | undefined> {
    const { output, resume = true } = this.options;
    return output !== undefined && resume ? readIdentity(await checkpointPathOf(output)) : undefined;
  }

  /**
   * Checks the memory and the disk, and runs `work`, which trains and then writes the output. With an output, no other
   * run for that folder can start meanwhile, and `work` gets a checkpointer with whatever an earlier process left.
   */
  async execute<Result>(plan: RunPlan, work: (context: RunContext) => Promise<Result>): Promise<Result> {
    const { output, saveEvery, resume = true, signal, onProgress } = this.options;
    await requireMemoryForEncoder(plan.config, this.placement, plan.scope);
    if (output === undefined) return work({ signal, onProgress });
    const [folder, path, run] = [
      await realFolder(output),
      await checkpointPathOf(output),
      await plan.identity(),
    ];
    const { device, threads } = this.placement;
    const placement = device === 'cpu' ? `${threads} CPU thread${threads > 1 ? 's' : ''}` : device;

    const runLocked = async (): Promise<Result> => {
      if (!resume) await removeFolder(path, CHECKPOINT_FOLDER);
      const earlier = await readCheckpoint(path, output, run);
      await requireDisk(output, folder, plan.outputBytes ?? weightBytes(plan.config));
      if (earlier) inform(this.options, `Carrying on from ${earlier.reached}.`);
      if (earlier && earlier.placement !== placement)
        inform(
          this.options,
          `It began on ${earlier.placement}, so on ${placement} it may end otherwise than an unbroken run.`,
        );
      await using checkpointer = new Checkpointer({ path, run, placement, saveEvery, onProgress }, earlier);
      const result = await work({ checkpointer, signal, onProgress }).catch(async (error: unknown) => {
        await this.#saveAfter(error, checkpointer, path);
        throw error;
      });
      await removeFolder(path, CHECKPOINT_FOLDER).catch((error: unknown) =>
        warn(this.options, `The checkpoint stays. ${messageOf(error)}`),
      );
      return result;
    };
    const onWait = () => inform(this.options, `Waiting for another run to finish ${output}.`);
    return withLock(sibling(folder, 'training'), runLocked, { signal, onProgress: onWait });
  }

  /** Saves what can be saved of a run that has failed, and says how to carry on. */
  async #saveAfter(error: unknown, checkpointer: Checkpointer, path: string): Promise<void> {
    const code = error instanceof BertmcnError && error.code;
    // These two are thrown only between steps. Any other failure may have left a step half done.
    if (code === 'ABORTED' || code === 'OUTPUT_REFUSED') await checkpointer.save();
    if (!checkpointer.reached || code === 'DIVERGED' || code === 'BAD_CHECKPOINT') return;
    const again =
      this.options.resume === false
        ? msg`Run it again without ${option('resume', false)}`
        : 'Run the same again';
    inform(this.options, msg`The run is saved at ${checkpointer.reached}, in ${path}. ${again} to carry on.`);
  }
}
