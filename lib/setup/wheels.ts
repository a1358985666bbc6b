import { mkdir, readdir, rename, stat } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { BertmcnError, fileError } from '../errors.js';
import { matchesChecksum } from '../io/checksum.js';
import { exists, removeTree } from '../io/files.js';
import type { ProgressOptions } from '../progress.js';
import { TORCH_VERSION } from './libtorch.js';
import { run } from './run.js';

/** The NVIDIA wheels are needed even without a GPU, because the wheel's libtorch_cpu.so links to them. */
const PINNED = [
  {
    project: 'torch',
    version: TORCH_VERSION,
    x86_64: {
      bytes: 530_604_548,
      sha256: '7aa2f9bbc6d4595ba72138026b2074be1233186150e9292865e04b7a63b8c67a',
    },
    aarch64: {
      bytes: 419_718_178,
      sha256: 'd91aac77f24082809d2c5a93f52a5f085032740a1ebc9252a7b052ef5a4fddc6',
    },
  },
  {
    project: 'nvidia_cuda_runtime',
    version: '13.0.96',
    x86_64: { bytes: 2_243_632, sha256: '7f82250d7782aa23b6cfe765ecc7db554bd3c2870c43f3d1821f1d18aebf0548' },
    aarch64: { bytes: 2_261_060, sha256: 'ef9bcbe90493a2b9d810e43d249adb3d02e98dd30200d86607d8d02687c43f55' },
  },
  {
    project: 'nvidia_cuda_cupti',
    version: '13.0.85',
    x86_64: { bytes: 10_715_597, sha256: '4eb01c08e859bf924d222250d2e8f8b8ff6d3db4721288cf35d14252a4d933c8' },
    aarch64: {
      bytes: 10_310_827,
      sha256: '796bd679890ee55fb14a94629b698b6db54bcfd833d391d5e94017dd9d7d3151',
    },
  },
];

/** Every tag is listed, because pip does not infer that a wheel for an older glibc also runs on 2.28. */
const GLIBC_TAGS = ['2014', ...Array.from({ length: 12 }, (_, step) => `_2_${28 - step}`)];
/** Python never runs these wheels, so the same ones are requested whichever Python is installed. */
const PYTHON = ['--only-binary=:all:', '--implementation=cp', '--python-version=3.11', '--abi=cp311'];

const REPORT_EVERY_MS = 500;
/** Python's ENOSPC and EDQUOT. */
const NO_SPACE = /\[Errno (28|122)\]/;

export interface WorkFolders {
  /** Holds finished downloads. It survives a failure, so that the next run need not download them again. */
  saved: string;
  /** Holds this attempt's temporary files. Callers create neither folder. */
  scratch: string;
}

/** This machine's architecture, as wheels name it. */
function machine(): 'aarch64' | 'x86_64' {
  return process.arch === 'arm64' ? 'aarch64' : 'x86_64';
}

function pipError(cause: string): BertmcnError {
  return new BertmcnError('DOWNLOAD_FAILED', cause);
}

async function findPip(signal?: AbortSignal): Promise<string[]> {
  for (const pip of [['python3', '-m', 'pip'], ['pip3'], ['pip']]) {
    if ((await run([...pip, '--version'], { signal })).ok) return pip;
  }
  throw pipError('pip, the other source, is not installed.');
}

/** pip has no progress output that all its versions share, so we watch its files grow. */
async function bytesFetched(folder: string): Promise<number> {
  const sizes = new Map<string, number>();
  for (const path of await readdir(folder, { recursive: true })) {
    if (!path.endsWith('.whl')) continue;
    const { size } = await stat(join(folder, path));
    sizes.set(basename(path), Math.max(size, sizes.get(basename(path)) ?? 0));
  }
  return [...sizes.values()].reduce((sum, size) => sum + size, 0);
}

/** Returns the wheels in `folder`, or the name of the first pinned wheel that is missing or corrupt. */
async function verifyWheels(folder: string, signal?: AbortSignal): Promise<string[] | string> {
  const wheels = (await readdir(folder)).filter((file) => /^(torch-|nvidia_).*\.whl$/.test(file));
  for (const { project, version, ...builds } of PINNED) {
    const { sha256 } = builds[machine()];
    const copies = wheels.filter((name) => name.startsWith(`${project}-`));
    if (copies.length !== 1 || !(await matchesChecksum(join(folder, copies[0]), { sha256 }, signal)))
      return `${project} ${version}`;
  }
  return wheels;
}

/** Runs `pip download`, and returns the folder under `scratch` that holds the wheels. */
async function runPip(scratch: string, cuda: boolean, { signal, onProgress }: ProgressOptions) {
  const pip = await findPip(signal);
  const folder = join(scratch, 'wheels');
  // The system's temporary folder is often small, and a killed pip would leave its files there for good.
  const temporary = join(scratch, 'temporary');
  await mkdir(temporary, { recursive: true });

  const name = `libtorch ${TORCH_VERSION} (pip)`;
  const total = cuda ? undefined : PINNED.reduce((sum, wheel) => sum + wheel[machine()].bytes, 0);
  let running = true;
  let done = 0;
  const watcher = setInterval(async () => {
    done = Math.max(done, await bytesFetched(scratch).catch(() => 0));
    if (running && done !== total) onProgress?.({ type: 'download', name, done, total });
  }, REPORT_EVERY_MS);
  const platforms = GLIBC_TAGS.map((tag) => `--platform=manylinux${tag}_${machine()}`);
  const flags = [`--dest=${folder}`, '--no-cache-dir', '--no-input', '--retries=2', ...PYTHON, ...platforms];
  if (!cuda) flags.push('--no-deps');
  // "==" would also accept a build such as 2.11.0+cpu, which has another checksum.
  const wanted = PINNED.map(({ project, version }) => `${project}===${version}`);
  const env = { TMPDIR: temporary, PIP_REQUIRE_VIRTUALENV: '0', PIP_DISABLE_PIP_VERSION_CHECK: '1' };
  const { ok, output } = await run([...pip, 'download', ...flags, ...wanted], { signal, env }).finally(() => {
    running = false;
    clearInterval(watcher);
  });
  if (!ok) {
    if (NO_SPACE.test(output)) {
      throw fileError(Object.assign(new Error(output), { code: 'ENOSPC' }), 'write', scratch);
    }
    if (/Retrying .* after connection broken/.test(output)) throw pipError('pip cannot reach its index.');
    throw pipError(`pip failed: ${output.trim().split('\n').at(-1)}`);
  }
  done = await bytesFetched(scratch);
  onProgress?.({ type: 'download', name, done, total: done });
  return folder;
}

/** Has pip fetch the wheels that hold libtorch, from the user's own index, and gives their paths. */
export async function fetchWheels({ saved, scratch }: WorkFolders, cuda: boolean, options: ProgressOptions) {
  let wheels = (await exists(saved)) ? await verifyWheels(saved, options.signal) : 'none';
  if (typeof wheels === 'string') {
    await removeTree(saved);
    // pip downloads into `scratch`, because it can leave a truncated wheel and would later trust it.
    const fetched = await runPip(scratch, cuda, options);
    wheels = await verifyWheels(fetched, options.signal);
    if (typeof wheels === 'string') throw pipError(`pip's copy of ${wheels} does not match its checksum.`);
    await rename(fetched, saved);
  }
  return wheels.map((file) => join(saved, file));
}
