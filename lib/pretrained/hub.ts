import { BertmcnError, throwIfAborted } from '../errors.js';
import { exists } from '../io/files.js';
import { warn } from '../io/notices.js';
import type { ProgressOptions } from '../progress.js';
import { RepoCache } from './hub-cache.js';
import { type FileMetadata, HubClient, isOffline } from './hub-client.js';

const HUB_ID = /^((?:\w[\w.-]*\/)?\w[\w.-]*)(?:@(.+))?$/;
const WEIGHTS = /^(model.*\.safetensors|pytorch_model.*\.bin)$/;

export interface HubRepo {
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
  return new BertmcnError(
    'DOWNLOAD_FAILED',
    `${wanted} is not in ${cache.folder}, and HF_HUB_OFFLINE is set. Unset it for one run, or copy that folder ` +
      'from a machine that has the model.',
  );
}

class Snapshot implements HubRepo {
  /** Set after the hub has failed once, so that later files do not wait for it again. */
  private cacheOnly = false;

  constructor(
    readonly id: string,
    readonly commit: string,
    private readonly cache: RepoCache,
    private readonly client: HubClient,
    private readonly progress: ProgressOptions,
    /** Whether the hub has shown, since opening, that it has this commit. */
    private reached: boolean,
  ) {}

  readonly file = async (name: string): Promise<string | undefined> => {
    const { cache, commit } = this;
    throwIfAborted(this.progress.signal);
    if (!staysInside(name)) {
      const message = `${this.id} names a file outside itself, ${JSON.stringify(name)}. Use another model.`;
      throw new BertmcnError('BAD_CHECKPOINT', message);
    }
    const path = cache.snapshotPath(commit, name);
    if (await exists(path)) return path;
    if (this.cacheOnly || (await cache.isMarkedAbsent(commit, name))) return undefined;

    let metadata: FileMetadata;
    try {
      metadata = await this.fetchMetadata(name);
    } catch (error) {
      return this.assumeAbsent(name, error);
    }
    if (metadata.checksum === undefined) {
      await cache.markAbsent(commit, name);
      return undefined;
    }
    await this.client.fetch(commit, name, metadata.checksum, cache.blobPath(metadata.checksum));
    await cache.link(commit, name, metadata.checksum);
    return path;
  };

  private async fetchMetadata(name: string): Promise<FileMetadata> {
    const { cache, client, commit } = this;
    if (isOffline()) throw offlineError(`${name} of ${this.id}`, cache);
    if (!(await cache.isWritable())) {
      throw new BertmcnError(
        'FILE_ACCESS',
        `${name} of ${this.id} is not in ${cache.folder}, which is read-only. Load the model once while it is ` +
          'writable, or set HF_HUB_CACHE to another folder.',
      );
    }
    const metadata = await client.fetchMetadata(commit, name);
    if (metadata.commit !== undefined && metadata.commit !== commit) {
      throw new BertmcnError(
        'DOWNLOAD_FAILED',
        `The hub offers ${name} of ${this.id} from commit ${metadata.commit}, not ${commit}. Delete ${cache.folder} ` +
          'and try again.',
      );
    }
    // A wrong endpoint answers 404 to everything. Check a file that must exist before caching this one as
    // absent.
    if (!metadata.isConclusive && !this.reached) {
      const [known = 'config.json'] = (await cache.list(commit)).filter((file) =>
        file.endsWith('config.json'),
      );
      if (!(await client.fetchMetadata(commit, known)).isConclusive) throw client.statusError(commit, 404);
    }
    this.reached = true;
    return metadata;
  }

  /**
   * Treats a file as absent when the hub is unavailable but the weights are cached, and otherwise rethrows. A
   * cache that Python filled has no record of the files that Python never asked for.
   */
  private async assumeAbsent(name: string, error: unknown): Promise<undefined> {
    const hasWeights = (await this.cache.list(this.commit)).some((file) => WEIGHTS.test(file));
    if (this.reached || !hasWeights || !(error instanceof BertmcnError) || error.code === 'ABORTED')
      throw error;
    if (!this.cacheOnly) {
      this.cacheOnly = true;
      const message = `Using only the cached files of ${this.id}, and taking others, such as ${name}, to be absent.`;
      warn(this.progress, `${message} ${error.message}`);
    }
    return undefined;
  }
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
  if (cached !== undefined) return new Snapshot(repo, cached, cache, client, options, false);

  if (isOffline()) throw offlineError(id, cache);
  // The hub names the commit even where the file is missing.
  const { commit } = await client.fetchMetadata(revision, 'config.json');
  if (commit === undefined) throw client.statusError(revision, 404);
  await cache.writeRef(revision, commit);
  return new Snapshot(repo, commit, cache, client, options, true);
}
