import { readLines } from '../../data/text.js';
import { dataError } from '../../errors.js';

const FORMAT = 'group|group name|TUI|type name, as in ANAT|Anatomy|T023|Body Part';

/** Each semantic type's group, by its TUI and by its name, from NLM's `SemGroups.txt`. */
export async function readSemanticGroups(file: string, signal?: AbortSignal): Promise<Map<string, string>> {
  const groups = new Map<string, string>();
  let line = 0;
  for await (const lines of readLines(file, { signal })) {
    for (const row of lines) {
      line++;
      if (row.trim() === '') continue;
      const [, group, type, name] = row.split('|').map((field) => field.trim());
      if (!group || !type) throw dataError(file, line, `expected ${FORMAT}.`);
      groups.set(type, group);
      if (name) groups.set(name.replace(/\s+/g, '_'), group);
    }
  }
  if (groups.size === 0) throw dataError(file, undefined, "it is empty. Give NLM's SemGroups.txt.");
  return groups;
}
