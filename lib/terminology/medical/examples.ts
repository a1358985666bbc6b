// What the `medical` model indexes beside the sources' own names, which may not be altered.
import { exactNames } from '../names.js';
import type { MedicalTerminology } from './terminology.js';
import { readNearMissGroups, readPhraseGroups } from './text.js';

interface Labelled {
  text: string;
  concept: string;
}

export interface MedicalExamples {
  /** Our phrases. Those of a concept that has no id go to the nearest broader one. */
  written: Labelled[];
  /** The names of the concepts that were merged into others. */
  merged: Labelled[];
  /** Texts that mean no concept. */
  nearMisses: string[];
}

export async function readMedicalExamples({
  terminology,
  merged,
}: MedicalTerminology): Promise<MedicalExamples> {
  const label = (texts: string[], id = ''): Labelled[] => {
    const concept = terminology.get(id)?.id;
    return concept ? texts.map((text) => ({ text, concept })) : [];
  };
  const groups = [...(await readPhraseGroups()), ...(await readPhraseGroups('drugs'))];
  const nearMisses = await readNearMissGroups();
  return {
    written: [
      ...groups.flatMap(({ id, name, terms, phrases }) => label([name, ...terms, ...phrases], id)),
      ...nearMisses.flatMap(({ concept, phrases }) => label(phrases, concept)),
    ],
    merged: [...merged].flatMap(([id, others]) => label(others.flatMap(exactNames), id)),
    nearMisses: [
      ...nearMisses.flatMap(({ concept, phrases }) => (concept ? [] : phrases)),
      // No concept is broader than these, so the nearest one would be a wrong code.
      ...groups.flatMap(({ id, name, phrases }) => (id ? [] : [name, ...phrases])),
    ],
  };
}
