import { readFile } from 'node:fs/promises';
import type { IncomingHttpHeaders } from 'node:http';
import { join, resolve } from 'node:path';
import { BertmcnError } from '../errors.js';
import { download } from '../io/download.js';
import { describeStatus, type HttpOptions, type HttpResponse, header, sendRequest } from '../io/http.js';
import { warn } from '../io/notices.js';
import { homeFolder, userCache } from '../io/paths.js';
import { withRetries } from '../io/retry.js';
import type { ProgressOptions } from '../progress.js';

export const COMMIT = /^[0-9a-f]{40}$/;
const CHECKSUM = /^(?:W\/)?"?([0-9a-f]{64}|[0-9a-f]{40})"?$/;
const LONGEST_TIMER_MS = 2 ** 31 - 1;

const TOKEN_ADVICE = {
  none: 'set HF_TOKEN to your access token',
  withheld: 'set HF_TOKEN to your access token, and unset HF_HUB_DISABLE_IMPLICIT_TOKEN',
  sent: 'check that your token (HF_TOKEN) may read it',
  refused: 'set HF_TOKEN to a new access token, because the hub refused yours',
};

function pathFrom(variable: string): string | undefined {
  const value = process.env[variable];
  return value ? resolve(value.replace(/^~(?=\/|$)/, homeFolder)) : undefined;
}

function hubHome(): string {
  return pathFrom('HF_HOME') ?? resolve(userCache(), 'huggingface');
}

export function hubCache(): string {
  return pathFrom('HF_HUB_CACHE') ?? pathFrom('HUGGINGFACE_HUB_CACHE') ?? join(hubHome(), 'hub');
}

function isOn(variable: string): boolean {
  return /^(1|on|yes|true)$/i.test(process.env[variable] ?? '');
}

export function isOffline(): boolean {
  return isOn('HF_HUB_OFFLINE');
}

function endpoint(): string {
  return (process.env.HF_ENDPOINT || 'https://huggingface.co').replace(/\/+$/, '');
}

function tokenFile(): string {
  return pathFrom('HF_TOKEN_PATH') ?? join(hubHome(), 'token');
}

async function readToken(): Promise<string> {
  return (process.env.HF_TOKEN || (await readFile(tokenFile(), 'utf8').catch(() => ''))).trim();
}

/** The hub's metadata for one file at one revision. */
export interface FileMetadata {
  commit?: string;
  /** SHA-256 for a large file, Git's SHA-1 for a small one. Undefined if the hub answered 404. */
  checksum?: string;
  /** False for a 404 without an error code, as mirrors send: the whole model may be missing, not just the file. */
  isConclusive: boolean;
}

/** The requests to the hub for one model. */
export class HubClient {
  /** What became of the token: the hub answers 401 to a stale one, even for a public model. */
  #token: keyof typeof TOKEN_ADVICE = 'none';

  constructor(
    readonly repo: string,
    readonly progress: ProgressOptions,
  ) {}

  async fetchMetadata(revision: string, file: string): Promise<FileMetadata> {
    const url = this.address(revision, file);
    const { status, headers } = await this.head(url, file);
    const reason = header(headers, 'x-error-code');
    const commit = COMMIT.exec(header(headers, 'x-repo-commit') ?? '')?.[0];
    if (status === 404 && (reason === undefined || reason === 'EntryNotFound')) {
      return { commit, isConclusive: reason !== undefined };
    }
    if (status >= 400) throw this.statusError(revision, status, reason);
    const checksum = CHECKSUM.exec(header(headers, 'x-linked-etag') ?? header(headers, 'etag') ?? '')?.[1];
    if (commit === undefined || checksum === undefined) {
      const cause = `the answer from ${new URL(url).origin} names no commit or checksum, so it is not from a model hub`;
      const advice = 'Check HF_ENDPOINT, and whether the network wants you to sign in.';
      throw new BertmcnError('DOWNLOAD_FAILED', `Cannot download ${this.nameOf(file)}: ${cause}. ${advice}`);
    }
    return { commit, checksum, isConclusive: true };
  }

  async fetch(commit: string, file: string, checksum: string, destination: string): Promise<void> {
    await download(this.address(commit, file), destination, {
      ...(await this.httpOptions(file, 'HF_HUB_DOWNLOAD_TIMEOUT')),
      ...(checksum.length === 64 ? { sha256: checksum } : { gitSha1: checksum }),
    });
  }

  statusError(revision: string, status: number, reason?: string): BertmcnError {
    const { repo } = this;
    const hub = new URL(endpoint()).origin;
    const token = TOKEN_ADVICE[this.#token];
    if (reason === 'GatedRepo') {
      const remedy = `Accept its terms at ${hub}/${repo}, and ${token}.`;
      return new BertmcnError('DOWNLOAD_FAILED', `The model ${repo} is gated. ${remedy}`);
    }
    if (reason === 'RevisionNotFound') {
      const remedy = 'Name one of its branches, tags or commits after "@".';
      return new BertmcnError('NOT_FOUND', `The model ${repo} has no revision ${revision}. ${remedy}`);
    }
    // The hub does not tell a private model from one that does not exist.
    if (status === 401 || status === 404) {
      const wanted = revision === 'main' ? repo : `${repo}@${revision}`;
      const remedy = `Check the spelling. If it is private, ${token}.`;
      const model = this.#token === 'refused' ? 'public model' : 'model';
      return new BertmcnError('NOT_FOUND', `There is no ${model} ${wanted} at ${hub}. ${remedy}`);
    }
    const cause = `Cannot download ${repo} from ${hub}: ${describeStatus(status)}.`;
    const remedy = `If the model is private or gated, ${token}. If this network blocks it, download it elsewhere and name its folder.`;
    return new BertmcnError('DOWNLOAD_FAILED', `${cause} ${remedy}`);
  }

  private async head(url: string, file: string): Promise<HttpResponse> {
    const options = await this.httpOptions(file, 'HF_HUB_ETAG_TIMEOUT');
    // A large file redirects to a storage server, and only the redirect carries the commit and the hash.
    const stopAt = (headers: IncomingHttpHeaders) => 'x-linked-etag' in headers && 'x-repo-commit' in headers;
    const attempt = () => sendRequest(url, { ...options, method: 'HEAD', stopAt }, async (reply) => reply);
    const response = await withRetries(url, options, { attempt });
    if (response.status !== 401 || !options.headers) return response;
    this.#token = 'refused';
    const anonymous = await this.head(url, file);
    if (anonymous.status !== 401)
      warn(
        this.progress,
        `The hub refused your token, so ${this.repo} is read without one. Renew or unset HF_TOKEN, or delete ${tokenFile()}.`,
      );
    return anonymous;
  }

  private nameOf(file: string): string {
    return `${this.repo.split('/').at(-1)}/${file}`;
  }

  private address(revision: string, file: string): string {
    const path = file.split('/').map(encodeURIComponent).join('/');
    return `${endpoint()}/${this.repo}/resolve/${encodeURIComponent(revision)}/${path}`;
  }

  private async httpOptions(file: string, timeoutVariable: string): Promise<HttpOptions> {
    const token = await readToken();
    if (isOn('HF_HUB_DISABLE_IMPLICIT_TOKEN')) this.#token = 'withheld';
    else if (this.#token !== 'refused') this.#token = token ? 'sent' : 'none';
    const isSent = this.#token === 'sent';
    const seconds = Number(process.env[timeoutVariable]);
    return {
      name: this.nameOf(file),
      headers: isSent ? { authorization: `Bearer ${token}` } : undefined,
      rateLimitAdvice: isSent
        ? 'Your token (HF_TOKEN) has reached its limit'
        : `For a higher limit, ${TOKEN_ADVICE[this.#token]}`,
      stallMs: seconds > 0 ? Math.min(Math.ceil(seconds * 1000), LONGEST_TIMER_MS) : undefined,
      signal: this.progress.signal,
      onProgress: this.progress.onProgress,
    };
  }
}
