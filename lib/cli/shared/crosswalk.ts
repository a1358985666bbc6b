// Cross-references and roll-up in the output of `predict` and `annotate`.
import type { Cell } from '../../data/tables/cell.js';
import {
  type CrosswalkOptions,
  type Links,
  loadCrosswalk,
  type Prediction,
  type Terminology,
} from '../../index.js';
import { linkCells } from '../../terminology/crosswalk/columns.js';
import type { Context } from '../context.js';
import { refuseFlags, split } from '../flags/values.js';
import { excerpt } from '../terminal/text.js';
import type { PredictorFlags } from './models.js';

const NAMES = ['xrefs', 'map', 'rollUp', 'rollUpRule'] as const;

export type CrosswalkFlags = Pick<CrosswalkOptions, (typeof NAMES)[number]> & { terminology?: string };

/** Adds to predictions the links that the flags ask for, which may be none. */
export interface Linking {
  link<Result extends Prediction>(prediction: Result): Result & Links;
  /** A table's columns for the links of a prediction that has been through `link`. */
  columns: Record<string, (prediction: Prediction & Links) => Cell>;
}

/**
 * Splits off the crosswalk's flags. `--terminology` stays in `rest` if it is the model's, as a TorchScript file's is.
 * `open` takes the model's own terminology, which a model on workers cannot give.
 */
export function takeCrosswalk<Flags extends CrosswalkFlags & Pick<PredictorFlags, 'tokenizer'>>(
  { progress }: Context,
  flags: Flags,
) {
  const [taken, rest] = split(flags, NAMES);
  const { terminology } = flags;
  const isAsked = Object.keys(taken).length > 0;
  if (isAsked && flags.tokenizer === undefined) Reflect.deleteProperty(rest, 'terminology');

  const files = [taken.map, terminology].filter((file) => typeof file === 'string');

  async function open(own?: Terminology): Promise<Linking> {
    const crosswalk = await loadCrosswalk({
      ...taken,
      terminology: isAsked ? (terminology ?? own) : undefined,
      ...progress,
    });
    function link<Result extends Prediction>(prediction: Result): Result & Links {
      const { concept, preferredTerm } = prediction;
      // MedDRA's PT can be sure when the LLT is not, and has the same ancestors.
      const ancestors = !concept && crosswalk(preferredTerm?.concept?.id).ancestors;
      return isAsked
        ? { ...prediction, ...crosswalk(concept?.id), ...(ancestors && { ancestors }) }
        : prediction;
    }
    const names = Object.keys(linkCells(crosswalk()));
    return {
      link,
      columns: Object.fromEntries(
        names.map((name) => [name, (links: Links) => linkCells(links)[name] || null]),
      ),
    };
  }
  return [{ open, files, refuse: (cause: string) => refuseFlags(taken, cause) }, rest] as const;
}

/** A prediction's links as one cell of readable text, or no cell where none were asked for. */
export function linksText({ xrefs, mapped, ancestors }: Prediction & Links): string[] {
  if (!xrefs && !mapped && !ancestors) return [];
  const codes = mapped?.map(({ id, name }) => (name ? `${id} ${name}` : id));
  return [
    excerpt(
      [xrefs, codes, ancestors?.map(({ id, name }) => name ?? id)].flatMap((list) => list ?? []).join('; '),
      200,
    ),
  ];
}
