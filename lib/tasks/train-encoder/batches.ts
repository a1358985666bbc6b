// Draws the batches of contrastive training. Texts of one concept attract each other, and all others repel them.
import { fingerprint } from '../../tokenizer/keys.js';
import { addNoise } from '../../training/noise.js';
import { Random } from '../../training/random.js';

/** All that is known of one concept. */
export interface ConceptTexts {
  /** The preferred name first. No two have the same words. */
  names: string[];
  examples: string[];
  definitions: string[];
  /** Texts that resemble the concept and do not mean it. */
  nearMisses: string[];
}

export interface BatchSettings {
  /** Texts in a batch. */
  batchSize: number;
  /** The share of groups that are drawn around a concept with examples. */
  exampleShare: number;
  /** How many similar concepts join each one that is drawn. */
  minedNegatives: number;
  noise: number;
  seed: number;
}

export interface ContrastiveBatch {
  texts: string[];
  /** Pairs of places in `texts` that mean the same, each with its share of the first text's weight. */
  positives: { row: number; column: number; weight: number }[];
}

const EXAMPLES_PER_CONCEPT = 3;
/** The chance that a concept brings a definition, in place of its second name. Definitions are long, and so costly. */
const DEFINITION_RATE = 0.25;
/** The chance that a concept is shown under its preferred name, where it has others. */
const PREFERRED_NAME_RATE = 0.4;

export function isLearnable({ names, examples, definitions }: ConceptTexts): boolean {
  return names.length > 0 && names.length + examples.length + definitions.length > 1;
}

function drawTexts({ names, examples, definitions }: ConceptTexts, noise: number, random: Random): string[] {
  const [preferred, ...synonyms] = names;
  const drawn = random.chance(PREFERRED_NAME_RATE)
    ? [preferred, ...random.sample(synonyms, 1)]
    : random.sample(names, 2);
  if (examples.length > 0) {
    const phrases = random
      .sample(examples, EXAMPLES_PER_CONCEPT)
      .map((text) => addNoise(text, noise, random));
    return [drawn[0], ...phrases];
  }
  const isDefined = definitions.length > 0 && (drawn.length < 2 || random.chance(DEFINITION_RATE));
  return isDefined ? [drawn[0], ...random.sample(definitions, 1)] : drawn;
}

/** A text that two concepts share, such as an ambiguous abbreviation, is a positive for both. */
function positivesOf(texts: string[], owners: number[]): ContrastiveBatch['positives'] {
  const keys = texts.map(fingerprint);
  return texts.flatMap((_, row) => {
    const sameMeaning = new Set(keys.filter((_, other) => owners[other] === owners[row]));
    const columns = [...texts.keys()].filter((column) => column !== row && sameMeaning.has(keys[column]));
    return columns.map((column) => ({ row, column, weight: 1 / columns.length }));
  });
}

export class BatchSampler {
  readonly #withExamples: number[];
  readonly #withoutExamples: number[];

  /** `neighbours` has, for each concept that may start a group, the concepts that most resemble it. */
  constructor(
    private readonly concepts: ConceptTexts[],
    private readonly neighbours: Map<number, number[]>,
    private readonly settings: BatchSettings,
  ) {
    const anchors = [...neighbours.keys()];
    this.#withExamples = anchors.filter((concept) => concepts[concept].examples.length > 0);
    this.#withoutExamples = anchors.filter((concept) => concepts[concept].examples.length === 0);
  }

  /** The batch of a step depends on the seed and the step alone, so a resumed run need not draw the earlier ones. */
  batch(step: number): ContrastiveBatch {
    const { batchSize, minedNegatives, noise, seed } = this.settings;
    const random = new Random(seed, `batch ${step}`);
    const texts: string[] = [];
    const owners: number[] = [];
    const used = new Set<number>();
    const add = (some: string[]) => {
      owners.push(...some.map(() => texts.length));
      texts.push(...some);
    };
    for (let groups = 0; groups < batchSize && texts.length < batchSize; groups++) {
      const anchor = this.#drawAnchor(random);
      for (const index of [anchor, ...random.sample(this.neighbours.get(anchor) ?? [], minedNegatives)]) {
        if (used.has(index) || texts.length >= batchSize) continue;
        used.add(index);
        const concept = this.concepts[index];
        add(drawTexts(concept, noise, random));
        add(random.sample(concept.nearMisses, 1));
      }
    }
    return { texts, positives: positivesOf(texts, owners) };
  }

  /** A concept with more examples is drawn more often, as people report it more often. */
  #drawAnchor(random: Random): number {
    const hasBoth = this.#withExamples.length > 0 && this.#withoutExamples.length > 0;
    const wantsExamples = hasBoth ? random.chance(this.settings.exampleShare) : this.#withExamples.length > 0;
    if (!wantsExamples) return this.#withoutExamples[random.below(this.#withoutExamples.length)];
    const [first, second] = [0, 1].map(() => this.#withExamples[random.below(this.#withExamples.length)]);
    return this.concepts[first].examples.length >= this.concepts[second].examples.length ? first : second;
  }
}
