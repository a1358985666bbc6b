import { join, relative } from 'node:path';
import test, { type ExecutionContext } from 'ava';
import { openCuda } from '../../lib/setup/cuda.js';
import { setup } from '../../lib/setup/index.js';
import { installLibtorch } from '../../lib/setup/install.js';
import { pretendDriverIsInstalled } from '../cuda/driver.js';
import { scratchFolder, writeTree } from '../io/sandbox.js';
import { bareMachine, libtorchFiles, zipOf } from './support.js';

pretendDriverIsInstalled();

function machineWithDriver(t: ExecutionContext, driver: string, cuda: string) {
  const banner = `| NVIDIA-SMI ${driver}    Driver Version: ${driver}    CUDA Version: ${cuda} |`;
  return bareMachine(t, { 'nvidia-smi': `echo '${banner}'` });
}

test.serial('an old driver is refused before anything is fetched', async (t) => {
  const { site } = await machineWithDriver(t, '550.54.15', '12.4');
  await t.throwsAsync(setup({ cuda: true }), {
    code: 'SETUP_REQUIRED',
    message: /needs NVIDIA driver 580 or later, but this machine has 550\.54\.15\. Update the driver/,
  });
  t.is(site.requests.length, 0);
});

for (const [name, driver] of [
  ['driver 580', '580.65.06'],
  ["an old driver with NVIDIA's compatibility package", '535.183.01'],
]) {
  test.serial(`with ${name}, set-up goes on to the download`, async (t) => {
    const { site } = await machineWithDriver(t, driver, '13.0');
    await t.throwsAsync(setup({ cuda: true }), { code: 'DOWNLOAD_FAILED' });
    t.regex(site.requests[0].url, /cu130/);
  });
}

const WHEEL_NVRTC = ['nvidia/cu13/lib/libnvrtc-builtins.so.13.0', 'nvidia/cu13/lib/libnvrtc.so.13'];
const ARCHIVE_NVRTC = ['torch/lib/libnvrtc-a1b2c3d4.so.13', 'torch/lib/libnvrtc-builtins.so.13.0'];
const UNUSED = ['nvidia/cu13/lib/libnvrtc.alt.so.13', 'torch/lib/libcaffe2_nvrtc.so'];

for (const [layout, nvrtc] of Object.entries({ wheels: WHEEL_NVRTC, archive: ARCHIVE_NVRTC })) {
  test.serial(`NVRTC is unpacked from the layout of the ${layout}, and opened first`, async (t) => {
    const libraries = Object.fromEntries([...nvrtc, ...UNUSED].map((path) => [path, 'machine code']));
    await bareMachine(t, {}, await zipOf({ ...libtorchFiles('torch', { cuda: true }), ...libraries }));
    const libtorch = await installLibtorch({ cuda: true });
    const opened: string[] = [];
    const open = async (path: string) => void opened.push(relative(join(libtorch.root, '..'), path));
    t.is(await openCuda(libtorch, open), undefined);
    t.deepEqual(opened, [...nvrtc, 'torch/lib/libtorch_cuda.so']);
  });
}

test.serial('a CUDA library that does not load is the reason that CUDA is unavailable', async (t) => {
  const folder = await scratchFolder(t);
  await writeTree(folder, libtorchFiles('torch', { cuda: true }));
  const libtorch = { root: join(folder, 'torch'), source: 'LIBTORCH', cuda: true } as const;
  t.regex(await openCuda(libtorch, async () => 'file too short'), /does not load \(file too short\)\. Run/);
});
