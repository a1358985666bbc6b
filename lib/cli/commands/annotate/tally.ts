import type { Mention } from '../../../index.js';
import { NOT_TRIAGE } from '../../../tasks/annotate/index.js';
import type { Context } from '../../context.js';
import { counted, grouped } from '../../terminal/text.js';
import { flagsOf } from './output.js';
import type { Annotated, Post } from './posts.js';

/** Counts the posts as they pass, for the progress bar and the closing notices. */
export class Tally {
  readonly #counts = { posts: 0, mentions: 0, watched: 0, unread: 0 };

  constructor(private readonly context: Context) {}

  async *count(posts: AsyncIterable<[Post, Mention[]]>): AsyncIterable<Annotated> {
    const counts = this.#counts;
    for await (const [post, mentions] of posts) {
      const { watched, unsupportedLanguage } = flagsOf(mentions);
      counts.mentions += mentions.filter((mention) => !mention.unsupportedLanguage).length;
      counts.watched += Number(watched);
      counts.unread += Number(unsupportedLanguage);
      const done = ++counts.posts;
      this.context.reporter.showBar({ name: 'Annotating', detail: counted(done, 'text'), done });
      yield { ...post, mentions };
    }
  }

  summarize(file?: string): void {
    const { posts, mentions, watched, unread } = this.#counts;
    const { reporter } = this.context;
    const texts = counted(posts, 'text');
    if (file) reporter.notice('info', `Wrote ${counted(mentions, 'mention')} in ${texts} to ${file}.`);
    if (watched > 0)
      reporter.notice(
        'info',
        `Watched, for a person to read: ${grouped(watched)} of ${texts}. ${NOT_TRIAGE}`,
      );
    if (unread > 0)
      reporter.notice(
        'warning',
        `Not English, and so wholly or partly unread: ${grouped(unread)} of ${texts}.`,
      );
  }
}
