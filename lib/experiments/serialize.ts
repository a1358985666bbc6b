// A run as JSON, for a machine that has none of its data.
import { Catalog } from '../tasks/normalize/catalog.js';
import { Terminology } from '../terminology/terminology.js';
import type { RowSet } from './rows.js';
import type { Run } from './run.js';

type ShippedRows = Omit<RowSet, 'names'> & { names: [string, string][] };

export interface ShippedRun extends Omit<Run, 'fold' | 'catalog' | 'overrides'> {
  fold: { number: number; train: ShippedRows; validation?: ShippedRows; test: ShippedRows };
  terminology: Pick<Terminology, 'info' | 'concepts' | 'retired'>;
  /** Each id's place in the concepts, as an alternative id may be claimed by several. */
  places: [string, number][];
  overrides?: ShippedRows;
}

const shipRows = (set: RowSet): ShippedRows => ({ ...set, names: [...set.names] });
const unshipRows = (set: ShippedRows): RowSet => ({ ...set, names: new Map(set.names) });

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

export function shipRun({ fold, catalog, overrides, ...rest }: Run): ShippedRun {
  const { info, concepts, retired } = catalog.terminology;
  const ids = concepts.flatMap(({ id, altIds = [] }) => [id, ...altIds]);
  return {
    ...rest,
    fold: convertFold(fold, shipRows),
    terminology: { info, concepts, retired },
    places: ids.map((id) => [id, catalog.indexOf(id) ?? 0]),
    overrides: overrides && shipRows(overrides),
  };
}

export async function unshipRun(shipped: ShippedRun, signal?: AbortSignal): Promise<Run> {
  const { fold, terminology, places, overrides, ...rest } = shipped;
  const restored = new Terminology({
    info: terminology.info,
    concepts: [...terminology.concepts],
    retired: [...terminology.retired],
    indexById: new Map(places),
    retiredById: new Map(terminology.retired.map((concept) => [concept.id, concept])),
  });
  return {
    ...rest,
    fold: convertFold(fold, unshipRows),
    catalog: await Catalog.of(restored, signal),
    overrides: overrides && unshipRows(overrides),
  };
}
