import { BertmcnError, throwIfAborted } from '../errors.js';
import { exists } from '../io/files.js';
import { warn } from '../io/notices.js';
import type { ProgressOptions } from '../progress.js';
import { RepoCache } from './hub-cache.js';
import { type FileMetadata, HubClient, isOffline } from './hub-client.js';

const HUB_ID = /^((?:\w[\w.-]*\/)?\w[\w.-]*)(?:@(.+))?$/;
const WEIGHTS = /^(model.*\.safetensors|pytorch_model.*\.bin)$/;

interface HubRepo {
  /** `owner/name`, without the revision. */
  id: string;
  /** Every file comes from this commit. */
  commit: string;
  /** The file's local path, after downloading it if need be, or `undefined` if the model has no such file. */
  file(name: string): Promise<string | undefined>;
}

/** Revisions and file names become paths in the cache, and a shard's name comes from a downloaded file. */
function staysInside(path: string): boolean {
  return !/[\\\0]/.test(path) && path.split('/').every((part) => !['', '.', '..'].includes(part));
}

function offlineError(wanted: string, cache: RepoCache): BertmcnError {
  const advice = 'Unset it for one run, or copy that folder from a machine that has the model.';
  const message = `${wanted} is not in ${cache.folder}, and HF_HUB_OFFLINE is set. ${advice}`;
  return new BertmcnError('DOWNLOAD_FAILED', message);
}

/** Opens a model at one commit. `reached` says whether the hub has just shown that it has this commit. */
function openSnapshot(client: HubClient, commit: string, reached: boolean): HubRepo {
  const { repo: id, progress } = client;
  const cache = new RepoCache(id);
  /** Set after the hub has failed once, so that later files do not wait for it again. */
  let cacheOnly = false;

  async function file(name: string): Promise<string | undefined> {
    throwIfAborted(progress.signal);
    if (!staysInside(name)) {
      const message = `${id} names a file outside itself, ${JSON.stringify(name)}. Use another model.`;
      throw new BertmcnError('BAD_CHECKPOINT', message);
    }
    const path = cache.snapshotPath(commit, name);
    if (await exists(path)) return path;
    if (cacheOnly || (await cache.isMarkedAbsent(commit, name))) return undefined;

    const metadata = await fetchMetadata(name).catch((error: unknown) => assumeAbsent(name, error));
    if (!metadata) return undefined;
    if (metadata.checksum === undefined) {
      await cache.markAbsent(commit, name);
      return undefined;
    }
    await client.fetch(commit, name, metadata.checksum, cache.blobPath(metadata.checksum));
    await cache.link(commit, name, metadata.checksum);
    return path;
  }

  async function fetchMetadata(name: string): Promise<FileMetadata> {
    if (isOffline()) throw offlineError(`${name} of ${id}`, cache);
    if (!(await cache.isWritable())) {
      const cause = `${name} of ${id} is not in ${cache.folder}, which is read-only.`;
      const advice = 'Load the model once while it is writable, or set HF_HUB_CACHE to another folder.';
      throw new BertmcnError('FILE_ACCESS', `${cause} ${advice}`);
    }
    const metadata = await client.fetchMetadata(commit, name);
    if (metadata.commit !== undefined && metadata.commit !== commit) {
      const cause = `The hub offers ${name} of ${id} from commit ${metadata.commit}, not ${commit}.`;
      throw new BertmcnError('DOWNLOAD_FAILED', `${cause} Delete ${cache.folder} and try again.`);
    }
    // A wrong endpoint answers 404 to everything, so a file that must exist is checked before this one is marked.
    if (!metadata.isConclusive && !reached) {
      const known =
        (await cache.list(commit)).find((entry) => entry.endsWith('config.json')) ?? 'config.json';
      if (!(await client.fetchMetadata(commit, known)).isConclusive) throw client.statusError(commit, 404);
    }
    reached = true;
    return metadata;
  }

  /**
   * Treats a file as absent when the hub is unavailable but the weights are cached, and otherwise rethrows. A
   * cache that Python filled has no record of the files that Python never asked for.
   */
  async function assumeAbsent(name: string, error: unknown): Promise<undefined> {
    const hasWeights = (await cache.list(commit)).some((file) => WEIGHTS.test(file));
    if (reached || !hasWeights || !(error instanceof BertmcnError) || error.code === 'ABORTED') throw error;
    if (!cacheOnly) {
      cacheOnly = true;
      const message = `Using only the cached files of ${id}, and taking others, such as ${name}, to be absent.`;
      warn(progress, `${message} ${error.message}`);
    }
    return undefined;
  }

  return { id, commit, file };
}

/**
 * Opens a model of the Hugging Face hub, `owner/name` or `owner/name@revision`, through the standard cache.
 * A revision that is in the cache is not looked up again, so a cached model needs no network.
 */
export async function openHubRepo(id: string, options: ProgressOptions = {}): Promise<HubRepo> {
  const [, repo, revision = 'main'] = HUB_ID.exec(id) ?? [];
  if (repo === undefined || /--|\.\./.test(repo) || !staysInside(revision)) {
    const message = `${JSON.stringify(id)} is not a hub id. Write it as owner/name or owner/name@revision.`;
    throw new BertmcnError('INVALID_OPTION', message);
  }
  const cache = new RepoCache(repo);
  const client = new HubClient(repo, options);
  const cached = await cache.readRef(revision);
  if (cached !== undefined) return openSnapshot(client, cached, false);

  if (isOffline()) throw offlineError(id, cache);
  // The hub names the commit even where the file is missing.
  const { commit } = await client.fetchMetadata(revision, 'config.json');
  if (commit === undefined) throw client.statusError(revision, 404);
  await cache.writeRef(revision, commit);
  return openSnapshot(client, commit, true);
}
