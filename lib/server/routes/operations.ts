import { z } from 'zod';
import { BertmcnError } from '../../errors.js';
import { route } from '../route.js';
import { noInput } from '../schemas.js';

const shared = { method: 'GET', input: noInput } as const;

export const operationRoutes = [
  route({
    ...shared,
    url: '/health',
    name: 'health',
    summary: 'Whether the process answers',
    access: 'open',
    output: z.strictObject({ status: z.literal('ok') }),
    handle: () => ({ status: 'ok' }),
  }),
  route({
    ...shared,
    url: '/ready',
    name: 'ready',
    summary: 'Whether it should be sent work: 503 while it drains, or once its model is disposed',
    access: 'open',
    output: z.strictObject({ status: z.literal('ready'), modelId: z.string() }),
    async handle(_, { model, isDraining }) {
      if (isDraining()) throw new BertmcnError('DISPOSED', 'The server is shutting down.');
      const current = model();
      // An empty call does no work, but it rejects if the model has been disposed.
      await current.predict([]);
      return { status: 'ready', modelId: current.info.modelId };
    },
  }),
  route({
    ...shared,
    url: '/model',
    name: 'model',
    summary: "The model's info",
    access: 'keyed',
    output: z.looseObject({
      modelId: z.string(),
      concepts: z.int(),
      minConfidence: z.number(),
      calibrated: z.boolean(),
    }),
    handle: (_, { model }) => model().info,
  }),
  route({
    ...shared,
    url: '/metrics',
    name: 'metrics',
    summary: 'Prometheus metrics',
    access: 'keyed',
    output: 'text/plain',
    handle(_, { metrics: { registry }, reply }) {
      reply.type(registry.contentType);
      return registry.metrics();
    },
  }),
];
