import { group, list, text } from '../../flags/builders.js';
import * as shared from '../../flags/groups.js';
import type { CommandDefinition } from '../definition.js';

export const summarize: CommandDefinition = {
  description: 'count coded posts by concept, by any column, or by drug and reaction',
  arguments: { '<data>': 'what predict, annotate or the review page wrote; - is standard input' },
  flags: [
    list(
      '--by <columns>',
      'any columns, or concept, reaction, drug, pt, ancestor, mapped or xrefs (default: concept)',
    ),
    list(
      '--leave-out <attributes>',
      'of negated, hypothetical, others, uncertain and historical, or none (default: the first three)',
    ),
    text(
      '--post-column <column>',
      "what the rows of one post or case share (default: annotate's source, or nothing)",
    ),
    text('--baseline <file>', 'earlier coded data, to compare the shares of unsure and empty posts with'),
    text(
      '-o, --output <file>',
      'write the counts as .csv, .tsv, .jsonl or .xlsx; - is CSV on standard output',
    ),
    text('--report <file>', 'write a page with plots: .html or .md; or .json'),
    text('--json', 'print the whole summary as JSON'),
    shared.crosswalkFlags('the hierarchy and the cross-references: medical, hpo, mondo, a file or a folder'),
    group(
      'Tables (told from the file unless given)',
      shared
        .columnFlags({ labelled: false })
        .filter((flag) => /^(delimiter|encoding|sheet)$/.test(flag.name())),
    ),
  ],
  load: () => import('./action.js'),
};
