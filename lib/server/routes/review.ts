// Serves the review page, and the routes that only it uses. The server stores nothing.
import { readFile } from 'node:fs/promises';
import { z } from 'zod';
import { BertmcnError } from '../../errors.js';
import { packagePath } from '../../io/paths.js';
import { type RequestContext, route } from '../route.js';
import { noInput } from '../schemas.js';
import { reviewLookupRoutes } from './review-lookups.js';
import { reviewMentionsRoute } from './review-mentions.js';
import { reviewTableRoutes } from './review-tables.js';

const MEDIA_TYPES: Record<string, string> = {
  html: 'text/html; charset=utf-8',
  css: 'text/css; charset=utf-8',
  js: 'text/javascript; charset=utf-8',
};

/** The page may contact only this server, and may run no inline script. */
const CONTENT_SECURITY_POLICY = `default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'`;

async function pageFile(name: string, { reply }: RequestContext): Promise<Buffer> {
  const [, kind] = /^[a-z-]+\.(html|css|js)$/.exec(name) ?? [];
  const content = kind && (await readFile(packagePath('lib/server/page', name)).catch(() => undefined));
  if (!content) throw new BertmcnError('NOT_FOUND', 'The review page has no such file.');
  reply.type(MEDIA_TYPES[kind]).header('content-security-policy', CONTENT_SECURITY_POLICY);
  return content;
}

export const reviewRoutes = [
  route({
    method: 'GET',
    url: '/',
    name: 'reviewPage',
    summary: 'The review page',
    access: 'open',
    input: noInput,
    output: 'text/html',
    handle(_, context) {
      const [path] = context.request.url.split('?');
      // Under a prefix, the page's relative URLs work only with a trailing slash.
      return path.endsWith('/')
        ? pageFile('index.html', context)
        : context.reply.redirect(`./${path.split('/').at(-1)}/`);
    },
  }),
  route({
    method: 'GET',
    url: '/review/:file',
    name: 'reviewFile',
    summary: "The review page's scripts and styles",
    access: 'open',
    input: z.object({ file: z.string() }),
    output: 'text/*',
    handle: ({ file }, context) => pageFile(file, context),
  }),
  ...reviewTableRoutes,
  ...reviewLookupRoutes,
  reviewMentionsRoute,
];
