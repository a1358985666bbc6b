import { setup } from '../../../setup/index.js';
import { TORCH_VERSION } from '../../../setup/libtorch.js';
import type { Context } from '../../context.js';

export async function action(context: Context, { cuda, quiet }: { cuda?: boolean; quiet?: boolean }) {
  const libtorch = await setup({ cuda, ...context.progress });
  if (quiet) return;
  const kind = libtorch.cuda ? 'with CUDA' : 'for the CPU';
  await context.print([
    `Ready: the addon is built, and libtorch ${TORCH_VERSION} ${kind} is in ${libtorch.root}.`,
    'The medical model builds its index on first use. To have it ready, run once: bertmcn predict medical headache',
  ]);
}
