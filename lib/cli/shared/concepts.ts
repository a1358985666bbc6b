// Labels as the commands show them.
import type { Example, Predictor, SuspectLabel } from '../../index.js';
import { excerpt } from '../terminal/text.js';

type Label = Example['concept'];

function idsOf(label: Label): string[] {
  return [label ?? []].flat();
}

/** A label's ids and their names, as two cells of a table that `train` reads. */
export function labelCells(label: Label, model: Predictor): [string, string] {
  const ids = idsOf(label);
  return [ids.join('|') || 'none', ids.map((id) => model.concept(id)?.name ?? '').join('|')];
}

export function labelText(label: Label, model: Predictor): string {
  const shown = idsOf(label).map((id) => {
    const name = model.concept(id)?.name ?? '(unknown)';
    return name === id ? id : `${id} ${excerpt(name, 30)}`;
  });
  return shown.join(' | ') || 'none';
}

export function suspectCells({ text, concept, suggested }: SuspectLabel, model: Predictor): string[] {
  return [excerpt(text), `is ${labelText(concept, model)}`, `may be ${labelText(suggested, model)}`];
}
