import { group, list, number, text } from '../../flags/builders.js';
import * as shared from '../../flags/groups.js';
import type { CommandDefinition } from '../definition.js';

export const serve: CommandDefinition = {
  description: 'answer over HTTP, and serve a page for reviewing unsure phrases',
  arguments: { '<model>': shared.ANY_MODEL },
  flags: [
    group(
      'Server',
      text('--host <address>', '0.0.0.0 lets other machines in (default: 127.0.0.1)'),
      number('-p, --port <n>', '0 takes a free one (default: 8080)'),
      text('--api-key <key>', 'requests must send it; the variable keeps it out of the process list').env(
        'BERTMCN_API_KEY',
      ),
      list('--allowed-hosts <names>', 'refuse other host names than these, localhost and IP addresses'),
      list('--allowed-origins <urls>', "let these sites' pages POST to a server with no key"),
      number('--max-queue <n>', 'small requests, and bulk ones, held at once; more get 429 (default: 512)'),
      number(
        '--drain-delay <seconds>',
        'after SIGTERM, fail /ready but still accept for this long (default: 0)',
      ),
      number('--cache <n>', 'recent phrases that are answered from memory (default: 10000)'),
      text('--tagger <dir>', 'a saved tagger, to find the mentions for /annotate'),
      shared.annotator(
        'a saved annotator for /annotate, or alone the shipped one',
        "search for the model's names",
      ),
    ),
    shared.torchScriptFlags(),
    shared.loadFlags(),
  ],
  runsModel: true,
  load: () => import('./action.js'),
};
