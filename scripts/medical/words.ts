// Writes models/medical/words.txt, the words that count as English when a text's language is judged.
//   npx tsx scripts/medical/words.ts
import { writeFile } from 'node:fs/promises';
import { readMedicalTerminology } from '../../lib/terminology/medical/terminology.js';
import { readNearMissGroups, readPhraseGroups } from '../../lib/terminology/medical/text.js';
import { WORDS_FILE } from '../../lib/terminology/medical/words.js';
import { allNames } from '../../lib/terminology/names.js';
import { wordsOf } from '../../lib/tokenizer/keys.js';
import { writeChecksums } from '../shipped-files.js';

const { terminology, merged } = await readMedicalTerminology();
const groups = [...(await readPhraseGroups()), ...(await readPhraseGroups('drugs'))];
const texts = [
  ...[...terminology.concepts, ...[...merged.values()].flat()].flatMap(allNames),
  ...groups.flatMap(({ terms, phrases }) => [...terms, ...phrases]),
  ...(await readNearMissGroups()).flatMap(({ phrases }) => phrases),
];
const words = new Set(texts.flatMap(wordsOf).filter((word) => /^[a-z]{2,}$/.test(word)));
await writeFile(WORDS_FILE, `${[...words].sort().join('\n')}\n`);
await writeChecksums();
