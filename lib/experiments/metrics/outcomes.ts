import { forEachPaced } from '../../io/pace.js';
import { type EvaluationRun, judgePrediction } from '../../tasks/normalize/index.js';

/** The result on one test row. It holds none of the row's text. */
export interface Outcome {
  /** The acceptable answers. An empty list means that the text should get no code. */
  expected: string[];
  /** The first candidate. */
  given: string | null;
  confidence: number;
  right: boolean;
  /** Whether the model gives no answer at any threshold, because the text seems to name no concept. */
  withheld: boolean;
  /** Whether the model was trained on the phrase. Unknown for a TorchScript model. */
  seen?: boolean;
}

export async function outcomesOf(run: EvaluationRun): Promise<Outcome[]> {
  const { phrases, predictions, catalog, hasSeen } = run;
  const outcomes: Outcome[] = [];
  await forEachPaced(phrases, (phrase, index) => {
    const { status, confidence, candidates } = predictions[index];
    const { expected, right } = judgePrediction(phrase, predictions[index], catalog);
    const given = candidates.at(0)?.concept.id ?? null;
    const withheld = given === null || status === 'no-match';
    outcomes.push({ expected, given, confidence, right, withheld, seen: hasSeen?.(phrase.key) });
  });
  return outcomes;
}
