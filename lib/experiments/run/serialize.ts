// Converts a run to and from JSON, with its rows and concepts, for a worker that has none of the data.
import { Catalog } from '../../tasks/normalize/index.js';
import { Terminology } from '../../terminology/terminology.js';
import type { RowSet } from '../data/rows.js';
import type { Run } from './types.js';

type SerializedRows = Omit<RowSet, 'names'> & { names: [string, string][] };

export interface SerializedRun extends Omit<Run, 'fold' | 'catalog' | 'overrides'> {
  fold: { number: number; train: SerializedRows; validation?: SerializedRows; test: SerializedRows };
  terminology: Pick<Terminology, 'info' | 'concepts' | 'retired'>;
  /** Each id's index among the concepts. It is sent because several concepts may claim one alternative id. */
  places: [string, number][];
  overrides?: SerializedRows;
}

const serializeRows = (set: RowSet): SerializedRows => ({ ...set, names: [...set.names] });
const deserializeRows = (set: SerializedRows): RowSet => ({ ...set, names: new Map(set.names) });

function convertFold<From, To>(
  { number, train, validation, test }: { number: number; train: From; validation?: From; test: From },
  convert: (rows: From) => To,
) {
  return {
    number,
    train: convert(train),
    validation: validation && convert(validation),
    test: convert(test),
  };
}

export function serializeRun({ fold, catalog, overrides, ...rest }: Run): SerializedRun {
  const { info, concepts, retired } = catalog.terminology;
  const ids = concepts.flatMap(({ id, altIds = [] }) => [id, ...altIds]);
  return {
    ...rest,
    fold: convertFold(fold, serializeRows),
    terminology: { info, concepts, retired },
    places: ids.map((id) => [id, catalog.indexOf(id) ?? 0]),
    overrides: overrides && serializeRows(overrides),
  };
}

export async function deserializeRun(serialized: SerializedRun, signal?: AbortSignal): Promise<Run> {
  const { fold, terminology, places, overrides, ...rest } = serialized;
  const restored = new Terminology({
    info: terminology.info,
    concepts: [...terminology.concepts],
    retired: [...terminology.retired],
    indexById: new Map(places),
    retiredById: new Map(terminology.retired.map((concept) => [concept.id, concept])),
  });
  return {
    ...rest,
    fold: convertFold(fold, deserializeRows),
    catalog: await Catalog.of(restored, signal),
    overrides: overrides && deserializeRows(overrides),
  };
}
