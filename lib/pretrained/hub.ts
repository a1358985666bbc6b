import { BertmcnError, throwIfAborted } from '../errors.js';
import { exists } from '../io/files.js';
import type { ProgressOptions } from '../progress.js';
import { RepoCache } from './hub-cache.js';
import { type FileFacts, HubClient, isOffline } from './hub-client.js';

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
  /** Set once the cache has had to stand in for the hub, so that the hub is not waited for again. */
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
      const message = `${this.id} names a file outside itself, ${JSON.stringify(name)}. Use another checkpoint.`;
      throw new BertmcnError('BAD_CHECKPOINT', message);
    }
    const path = cache.snapshotPath(commit, name);
    if (await exists(path)) return path;
    if (this.cacheOnly || (await cache.isMarkedAbsent(commit, name))) return undefined;

    let facts: FileFacts;
    try {
      facts = await this.lookUp(name);
    } catch (error) {
      return this.assumeAbsent(name, error);
    }
    if (facts.checksum === undefined) {
      await cache.markAbsent(commit, name);
      return undefined;
    }
    await this.client.fetch(commit, name, facts.checksum, cache.blobPath(facts.checksum));
    await cache.link(commit, name, facts.checksum);
    return path;
  };

  private async lookUp(name: string): Promise<FileFacts> {
    const { cache, client, commit } = this;
    if (isOffline()) throw offlineError(`${name} of ${this.id}`, cache);
    if (!(await cache.isWritable())) {
      throw new BertmcnError(
        'FILE_ACCESS',
        `${name} of ${this.id} is not in ${cache.folder}, which is read-only. Load the model once while it is ` +
          'writable, or set HF_HUB_CACHE to another folder.',
      );
    }
    const facts = await client.lookUp(commit, name);
    if (facts.commit !== undefined && facts.commit !== commit) {
      throw new BertmcnError(
        'DOWNLOAD_FAILED',
        `The hub offers ${name} of ${this.id} from commit ${facts.commit}, not ${commit}. Delete ${cache.folder} ` +
          'and try again.',
      );
    }
    // A wrong endpoint says 404 to everything, and must not leave marks that outlast it.
    if (!facts.certain && !this.reached) {
      const [known = 'config.json'] = (await cache.list(commit)).filter((file) =>
        file.endsWith('config.json'),
      );
      if (!(await client.lookUp(commit, known)).certain) throw client.refusal(commit, 404);
    }
    this.reached = true;
    return facts;
  }

  /** Python leaves no mark for files that it never asked for. Without the hub, its copy is taken as it is. */
  private async assumeAbsent(name: string, error: unknown): Promise<undefined> {
    const hasWeights = (await this.cache.list(this.commit)).some((file) => WEIGHTS.test(file));
    if (this.reached || !hasWeights || !(error instanceof BertmcnError) || error.code === 'ABORTED')
      throw error;
    if (!this.cacheOnly) {
      this.cacheOnly = true;
      const message = `Using only the cached files of ${this.id}, and taking others, such as ${name}, to be absent.`;
      this.progress.onProgress?.({
        type: 'notice',
        level: 'warning',
        message: `${message} ${error.message}`,
      });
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
    throw new BertmcnError(
      'INVALID_OPTION',
      `${JSON.stringify(id)} is not a hub id. Write it as owner/name or owner/name@revision.`,
    );
  }
  const cache = new RepoCache(repo);
  const client = new HubClient(repo, options);
  const cached = await cache.readRef(revision);
  if (cached !== undefined) return new Snapshot(repo, cached, cache, client, options, false);

  if (isOffline()) throw offlineError(id, cache);
  // The hub names the commit even where the file is missing.
  const { commit } = await client.lookUp(revision, 'config.json');
  if (commit === undefined) throw client.refusal(revision, 404);
  await cache.writeRef(revision, commit);
  return new Snapshot(repo, commit, cache, client, options, true);
}
