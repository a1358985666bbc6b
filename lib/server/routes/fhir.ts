import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import { BertmcnError } from '../../errors.js';
import type { Predictor } from '../../index.js';
import { parseOptions } from '../../options.js';
import { PACKAGE } from '../../package.js';
import { codingOf } from '../../tasks/index.js';
import { FHIR_JSON } from '../errors.js';
import { type RequestContext, route } from '../route.js';
import { noInput } from '../schemas.js';
import { searchConcepts, searchShape } from '../search.js';

/** FHIR requires a system for every code in an expansion. This one is used when the terminology names none. */
const LOCAL_SYSTEM = 'urn:bertmcn:local';
const EXPAND = '/fhir/ValueSet/$expand';
const STARTED = new Date().toISOString();

/** Unknown parameters are ignored, as FHIR allows. */
const expandSchema = z.object({
  url: z.string().optional().describe('The system, SYSTEM?fhir_vs, or SYSTEM?fhir_vs=isa/ID for a subtree'),
  ...searchShape,
});

const parametersSchema = z.looseObject({
  resourceType: z.literal('Parameters'),
  parameter: z.array(z.looseObject({ name: z.string() })).default([]),
});

/** The concepts that a value set's URL names. An unknown URL is refused, as our codes would be wrong for it. */
function scopeOf(
  url: string | undefined,
  { terminology }: Predictor,
): { system?: string; subtree?: string[] } {
  if (url === undefined) return {};
  const whole = terminology.info.system ?? LOCAL_SYSTEM;
  const systems = new Set([whole]);
  for (const { system } of terminology.concepts) systems.add(system ?? whole);
  for (const system of systems) {
    const scope = system === whole ? {} : { system };
    if (url === system || url === `${system}?fhir_vs`) return scope;
    const branch = `${system}?fhir_vs=isa/`;
    const subtree = url.startsWith(branch) ? [url.slice(branch.length)] : [];
    if (terminology.subtree(subtree).size > 0) return { ...scope, subtree };
  }
  const known = `${[...systems].map((system) => `${system}?fhir_vs`).join(', ')}, and ${systems.size > 1 ? 'SYSTEM' : whole}?fhir_vs=isa/ID for a live concept's subtree`;
  throw new BertmcnError('NOT_FOUND', `This server has no such value set. It has ${known}.`);
}

async function expand(
  { url, ...query }: z.output<typeof expandSchema>,
  context: RequestContext,
): Promise<object> {
  const model = context.model();
  const scope = scopeOf(url, model);
  const { total, concepts, prediction } = await searchConcepts(model, { ...query, ...scope }, context);
  const isInScope = !scope.system || prediction?.concept?.system === scope.system;
  const answer = isInScope && prediction?.concept && codingOf(prediction.concept).code;
  const parameter: object[] = [{ name: 'modelId', valueString: model.info.modelId }];
  if (prediction)
    parameter.push({
      name: 'status',
      valueCode: prediction.concept && !isInScope ? 'no-match' : prediction.status,
    });
  if (answer) {
    parameter.push({ name: 'concept', valueCode: answer });
    parameter.push({ name: 'confidence', valueDecimal: prediction.confidence });
  }
  const contains = concepts.map((concept) => ({ system: LOCAL_SYSTEM, ...codingOf(concept) }));
  context.reply.type(FHIR_JSON);
  return {
    resourceType: 'ValueSet',
    ...(url && { url }),
    status: 'active',
    expansion: {
      identifier: `urn:uuid:${randomUUID()}`,
      timestamp: new Date().toISOString(),
      total,
      offset: query.offset,
      parameter,
      ...(contains.length > 0 && { contains }),
    },
  };
}

const shared = { url: EXPAND, access: 'queued', output: 'application/fhir+json' } as const;

export const fhirRoutes = [
  route({
    ...shared,
    method: 'GET',
    name: 'expand',
    summary: 'FHIR R4: the concepts that fit a text',
    input: expandSchema,
    handle: expand,
  }),
  route({
    ...shared,
    method: 'POST',
    name: 'expandParameters',
    summary: 'The same from a Parameters resource, which keeps the text out of URLs',
    input: parametersSchema,
    handle({ parameter }, context) {
      if (parameter.some(({ name }) => name === 'valueSet'))
        throw new BertmcnError(
          'UNSUPPORTED',
          'This server expands only its own value sets. Name one as url.',
        );
      const readValue = (one: object) => Object.entries(one).find(([key]) => key.startsWith('value'))?.[1];
      const values = parameter.map((one) => [one.name, readValue(one)]);
      return expand(parseOptions('expand', expandSchema, Object.fromEntries(values)), context);
    },
  }),
  route({
    method: 'GET',
    url: '/fhir/metadata',
    name: 'capabilities',
    summary: 'FHIR R4: the capability statement, which clients ask for first',
    access: 'open',
    input: noInput,
    output: shared.output,
    handle(_, { reply }) {
      const definition = 'http://hl7.org/fhir/OperationDefinition/ValueSet-expand';
      reply.type(FHIR_JSON);
      return {
        resourceType: 'CapabilityStatement',
        status: 'active',
        date: STARTED,
        kind: 'instance',
        software: { name: 'bertmcn', version: PACKAGE.version },
        implementation: { description: PACKAGE.description },
        fhirVersion: '4.0.1',
        format: ['json'],
        rest: [
          { mode: 'server', resource: [{ type: 'ValueSet', operation: [{ name: 'expand', definition }] }] },
        ],
      };
    },
  }),
];
