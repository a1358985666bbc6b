interface StepSettings {
  batchSize: number;
  warmup: number;
  weightDecay: number;
  maxGradientNorm: number;
  dropout: boolean;
}

/** The settings whose defaults every kind of training shares. */
export function settleSteps(options: Partial<StepSettings>): StepSettings {
  const { batchSize = 32, warmup = 0.1, weightDecay = 0.01, maxGradientNorm = 1, dropout = true } = options;
  return { batchSize, warmup, weightDecay, maxGradientNorm, dropout };
}

/** The options of fine-tuning, as the addon's trainer takes them. */
export function trainerSettings({
  freeze,
  dropout,
  mixedPrecision,
}: {
  freeze: number | false;
  dropout: boolean;
  mixedPrecision: boolean;
}) {
  return { frozenLayers: freeze === false ? undefined : freeze, dropout, mixedPrecision };
}
