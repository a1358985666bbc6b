// GSC+'s abstracts: the set of HPO's phenotypic abnormalities that each names, denied or not.
import { join } from 'node:path';
import { scoresOf } from '../../../lib/tasks/shared/labelling/scores.js';
import { HPO_FILE, readHpo, readJsonLines } from '../../medical/sources.js';
import { printMisses, printScores } from './report.js';
import { annotate, runPeer, sample, settings } from './settings.js';

const PHENOTYPIC_ABNORMALITY = 'HP:0000118';

interface Abstract {
  id: string;
  text: string;
  spans: { code: string }[];
}

async function readAbstracts(): Promise<Abstract[]> {
  return sample(await readJsonLines<Abstract>(settings.root, 'hpo-spans/gscplus-dev.jsonl'));
}

/** Both sides' ids are brought up to date, and those outside the phenotypic abnormalities are dropped. */
async function report(name: string, abstracts: Abstract[], found: string[][]): Promise<void> {
  const hpo = await readHpo(settings.root);
  const abnormalities = hpo.subtree([PHENOTYPIC_ABNORMALITY]);
  const setOf = (ids: string[]) => [
    ...new Set(
      ids
        .flatMap((id) => hpo.get(id)?.id ?? hpo.getRetired(id)?.replacedBy ?? [])
        .filter((id) => abnormalities.has(id)),
    ),
  ];
  const counts = { expected: 0, given: 0, right: 0 };
  const misses = abstracts.flatMap(({ id, spans }, at) => {
    const [due, given] = [setOf(spans.map(({ code }) => code)), setOf(found[at])];
    const [missed, wrong] = [
      due.filter((one) => !given.includes(one)),
      given.filter((one) => !due.includes(one)),
    ];
    counts.expected += due.length;
    counts.given += given.length;
    counts.right += given.length - wrong.length;
    return Object.entries({ missed, wrong }).flatMap(([fault, ids]) =>
      ids.length > 0 ? `${id} ${fault}: ${ids.map((one) => hpo.get(one)?.name).join('; ')}` : [],
    );
  });
  printScores(name, scoresOf(counts));
  printMisses(misses);
}

export async function gsc(): Promise<void> {
  const abstracts = await readAbstracts();
  const found = (await annotate(abstracts)).map((mentions) =>
    mentions.flatMap(({ concept }) => concept?.id ?? []),
  );
  await report("GSC+: each abstract's phenotypic abnormalities", abstracts, found);
}

export async function fasthpocr(): Promise<void> {
  const abstracts = await readAbstracts();
  const texts = abstracts.map(({ text }) => text);
  const found = runPeer<string[][]>('phenotypes', {
    hpo: join(settings.root, HPO_FILE),
    work: settings.work,
    texts,
  });
  if (found) await report("GSC+: each abstract's phenotypic abnormalities, by FastHPOCR", abstracts, found);
}
