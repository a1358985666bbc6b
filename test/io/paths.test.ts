import { syncBuiltinESMExports } from 'node:module';
import os from 'node:os';
import test from 'ava';
import { cachePath } from '../../lib/io/paths.js';
import { hubCache } from '../../lib/pretrained/hub-client.js';

test('a user with no home folder has caches under the root, or where the variables say', (t) => {
  os.homedir = () => {
    throw new Error('uv_os_homedir returned ENOENT');
  };
  syncBuiltinESMExports();
  for (const name of ['XDG_CACHE_HOME', 'BERTMCN_CACHE', 'HF_HOME', 'HF_HUB_CACHE', 'HUGGINGFACE_HUB_CACHE'])
    delete process.env[name];
  t.deepEqual([cachePath(), hubCache()], ['/.cache/bertmcn', '/.cache/huggingface/hub']);
  process.env.HF_HOME = '/models';
  t.is(hubCache(), '/models/hub');
});
