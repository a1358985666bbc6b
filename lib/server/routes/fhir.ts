import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import { append } from '../../data/multimap.js';
import { BertmcnError } from '../../errors.js';
import { parseOptions } from '../../options.js';
import { PACKAGE } from '../../package.js';
import { codingOf } from '../../tasks/index.js';
import { FHIR_JSON } from '../errors.js';
import { type RequestContext, route } from '../route.js';
import { noInput } from '../schemas.js';
import { searchConcepts, searchShape } from '../search.js';
import { LOCAL_SYSTEM, scopeOf, systemShape, valueSetSchema } from '../value-sets.js';

const EXPAND = '/fhir/ValueSet/$expand';
const STARTED = new Date().toISOString();

/** Other parameters are ignored, as FHIR allows. */
const expandSchema = valueSetSchema.extend(searchShape);

const parametersSchema = z.looseObject({
  resourceType: z.literal('Parameters'),
  parameter: z.array(z.looseObject({ name: z.string() })).default([]),
});

async function expand(
  { filter, count, offset, ...valueSet }: z.output<typeof expandSchema>,
  context: RequestContext,
): Promise<object> {
  const model = context.model();
  const scope = scopeOf(valueSet, model.terminology);
  const { total, concepts, prediction } = await searchConcepts(
    model,
    { filter, count, offset, ...scope },
    context,
  );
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
    ...(valueSet.url && { url: valueSet.url }),
    status: 'active',
    expansion: {
      identifier: `urn:uuid:${randomUUID()}`,
      timestamp: new Date().toISOString(),
      total,
      offset,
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
      const lists = new Map<string, unknown[]>();
      for (const one of parameter) append(lists, one.name, readValue(one));
      const values = [...lists].map(([name, list]) => [name, name in systemShape ? list : list.at(-1)]);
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
