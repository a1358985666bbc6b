// Compiled as ESM and as CommonJS against the installed package, and never run.
import { BertmcnError, type ErrorCode, load, type Model, type Prediction, train } from 'bertmcn';
import { type ExperimentReport, experiment } from 'bertmcn/experiments';
import { startWorker, type Worker } from 'bertmcn/queue';
import { fastifyBertmcn, type Server, serve } from 'bertmcn/server';
import Fastify from 'fastify';

export const work = (): Promise<Worker> => startWorker();

export async function listen(model: Model): Promise<Server> {
  await Fastify().register(fastifyBertmcn, { model });
  return serve(async () => model, { port: 0 });
}

export async function use(): Promise<Prediction | ErrorCode | ExperimentReport> {
  try {
    await using model: Model = await train({ data: 'train.csv' });
    // @ts-expect-error The types have not decayed to `any`.
    await load('starter', { precision: 'fp64' });
    return await model.predict('awake all night');
  } catch (error) {
    return error instanceof BertmcnError
      ? error.code
      : experiment({ dataSets: [{ data: 'train.csv' }], output: 'results' });
  }
}
