import { access, constants } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import { BertmcnError, messageOf, systemCode } from '../../../errors.js';
import { cachePath } from '../../../io/paths.js';
import { defaultThreads, loadRuntime, whyCudaUnavailable } from '../../../model/device.js';
import { PACKAGE } from '../../../package.js';
import { hubCache, isOffline } from '../../../pretrained/hub-client.js';
import { addonIsCurrent, binaryIncompatibility } from '../../../setup/build.js';
import { checkTools } from '../../../setup/index.js';
import { findLibtorch, TORCH_VERSION } from '../../../setup/libtorch.js';
import { hasNvidiaDriver, requireSupportedPlatform } from '../../../setup/platform.js';
import type { Context } from '../../context.js';
import { align, counted, printable } from '../../terminal/text.js';

interface Check {
  name: string;
  /** Only a `fault` keeps the library from running. */
  status: 'ok' | 'warning' | 'fault';
  /** What was found, or else what is wrong and its remedy. */
  detail: string;
}

const ORIGINS = { LIBTORCH: 'LIBTORCH', cache: 'the cache', python: "Python's torch" };

/** Runs a probe, which returns what it found or throws the fault. */
async function check(name: string, probe: () => Promise<string>): Promise<Check> {
  try {
    return { name, status: 'ok', detail: await probe() };
  } catch (error) {
    return { name, status: 'fault', detail: messageOf(error) };
  }
}

function checkNode(): Check {
  const { node } = process.versions;
  const oldest = PACKAGE.engines.node.replace('>=', '');
  return node.localeCompare(oldest, 'en', { numeric: true }) >= 0
    ? { name: 'Node', status: 'ok', detail: node }
    : { name: 'Node', status: 'fault', detail: `${node} is too old. Install ${oldest} or later.` };
}

async function describePlatform(): Promise<string> {
  requireSupportedPlatform();
  return `${process.platform} ${process.arch}`;
}

async function describeLibtorch(): Promise<string> {
  const found = await findLibtorch();
  if (!found) throw new Error(`${TORCH_VERSION} is not installed. Run "bertmcn setup", or set LIBTORCH.`);
  return `${TORCH_VERSION} (${found.cuda ? 'CUDA' : 'CPU'}), from ${ORIGINS[found.source]}: ${found.root}`;
}

async function checkCuda(devices: number): Promise<Check> {
  const name = 'CUDA';
  if (devices === 0) {
    const detail = `not used: ${await whyCudaUnavailable()}`;
    return { name, status: hasNvidiaDriver() ? 'warning' : 'ok', detail };
  }
  const reasons = await Promise.all(Array.from({ length: devices }, (_, gpu) => whyCudaUnavailable(gpu)));
  const faults = reasons.filter((reason) => reason !== undefined);
  const found = counted(devices, 'GPU');
  if (faults.length === 0) return { name, status: 'ok', detail: found };
  return { name, status: 'warning', detail: `${found}, but ${faults.join('. ')}` };
}

async function checkAddon(hasLibtorch: boolean): Promise<Check[]> {
  const name = 'Addon';
  const incompatibility = await binaryIncompatibility();
  if (incompatibility)
    return [{ name, status: 'fault', detail: `${incompatibility} Run "bertmcn setup" to compile it.` }];
  const isCurrent = await addonIsCurrent();
  if (!hasLibtorch) {
    const detail = isCurrent ? 'built, but it needs libtorch to load' : 'not built. Run "bertmcn setup".';
    return [{ name, status: isCurrent ? 'warning' : 'fault', detail }];
  }
  const { kernels, cudaDevices } = await loadRuntime();
  return [
    isCurrent
      ? { name, status: 'ok', detail: 'loads' }
      : { name, status: 'warning', detail: 'loads, but its sources have changed. Run "bertmcn setup".' },
    { name: 'Kernels', status: 'ok', detail: kernels },
    await checkCuda(cudaDevices),
  ];
}

/** A folder that does not exist yet is writable if its nearest existing ancestor is. */
async function isWritable(folder: string): Promise<boolean> {
  return access(folder, constants.W_OK).then(
    () => true,
    (error: unknown) => systemCode(error) === 'ENOENT' && isWritable(dirname(folder)),
  );
}

async function checkCache(name: string, folder: string, variable: string, note = ''): Promise<Check> {
  if (await isWritable(resolve(folder))) return { name, status: 'ok', detail: folder + note };
  const detail = `${folder} cannot be written, so nothing can be downloaded. Set ${variable} to another folder.`;
  return { name, status: 'warning', detail };
}

async function runChecks(): Promise<Check[]> {
  const libtorch = await check('libtorch', describeLibtorch);
  const addon = await checkAddon(libtorch.status === 'ok').catch((error: unknown): Check[] => [
    { name: 'Addon', status: 'fault', detail: messageOf(error) },
  ]);
  const tools = (await checkTools()).map(
    ({ name, version, remedy }): Check => ({
      name,
      status: remedy ? 'warning' : 'ok',
      detail: version ?? `${remedy} Only compiling the addon needs it.`,
    }),
  );
  return [
    { name: 'bertmcn', status: 'ok', detail: PACKAGE.version },
    checkNode(),
    await check('Platform', describePlatform),
    ...tools,
    libtorch,
    ...addon,
    { name: 'Threads', status: 'ok', detail: String(await defaultThreads()) },
    await checkCache('Cache', cachePath(), 'BERTMCN_CACHE'),
    await checkCache('Hub cache', hubCache(), 'HF_HUB_CACHE', isOffline() ? ' (offline)' : ''),
  ];
}

export async function action(context: Context, { json }: { json?: boolean }) {
  const checks = await runChecks();
  const ok = checks.every(({ status }) => status !== 'fault');
  const rows = checks.map(({ name, status, detail }) => [status, name, printable(detail)]);
  await context.print(json ? [JSON.stringify({ ok, checks })] : align(rows));
  if (!ok) throw new BertmcnError('SETUP_REQUIRED', 'bertmcn cannot run until the faults are put right.');
}
