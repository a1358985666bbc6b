import swagger from '@fastify/swagger';
import Fastify, { type FastifySchema } from 'fastify';
import { createJsonSchemaTransform, serializerCompiler, validatorCompiler } from 'fastify-type-provider-zod';
import { z } from 'zod';
import { PACKAGE } from '../package.js';
import { isFhir, type Route, takesJson } from './route.js';
import { failureSchema, NAMED_SCHEMAS } from './schemas.js';

const FHIR = 'application/fhir+json';
const SECURITY_SCHEMES = {
  bearer: { type: 'http', scheme: 'bearer' },
  apiKey: { type: 'apiKey', in: 'header', name: 'X-API-Key' },
} as const;
const SECURITY = Object.keys(SECURITY_SCHEMES).map((name) => ({ [name]: [] }));

function requestSchema(route: Route): FastifySchema {
  const { url, input, upload } = route;
  if (Object.keys(input.shape).length === 0) return {};
  if (takesJson(route)) return { body: input, consumes: [isFhir(url) ? FHIR : 'application/json'] };
  if (upload) return { querystring: input, body: z.unknown(), consumes: ['application/octet-stream'] };
  return url.includes(':') ? { params: input } : { querystring: input };
}

function responseSchemas({ url, access, output }: Route) {
  const response = (description: string, body: Route['output']) => {
    const [type, schema] =
      typeof body === 'string'
        ? [body, body === FHIR ? z.looseObject({}) : z.unknown()]
        : ['application/json', body];
    return { description, content: { [type]: { schema } } };
  };
  const failure = isFhir(url) ? FHIR : failureSchema;
  return {
    200: response('Done', output),
    ...(access === 'queued' && { 429: response('The queue is full. See Retry-After.', failure) }),
    default: response('A failure, with a stable code', failure),
  };
}

/**
 * Describes the routes in OpenAPI 3.1. They are registered for this on a Fastify instance that never listens, so that
 * a host application's own schemas, compilers and Swagger plugin are neither read nor changed.
 */
export async function openApiDocument(routes: Route[], hasKey: boolean): Promise<object> {
  const schemaRegistry = z.registry<{ id: string }>();
  for (const [id, schema] of Object.entries(NAMED_SCHEMAS)) schemaRegistry.add(schema, { id });
  for (const { name, output } of routes) {
    if (typeof output !== 'string' && !schemaRegistry.has(output))
      schemaRegistry.add(output, { id: `${name}Response` });
  }
  const { schemas } = z.toJSONSchema(schemaRegistry, { uri: (id) => `#/components/schemas/${id}` });
  // Swagger would copy each `$id` into the schema's title.
  for (const schema of Object.values(schemas)) delete schema.$id;

  const app = Fastify().setValidatorCompiler(validatorCompiler).setSerializerCompiler(serializerCompiler);
  await app.register(swagger, {
    openapi: {
      openapi: '3.1.0',
      info: { title: 'bertmcn', version: PACKAGE.version, description: PACKAGE.description },
      // A relative address is right under any prefix or proxy.
      servers: [{ url: '.' }],
      components: {
        schemas: schemas as Record<string, object>,
        ...(hasKey && { securitySchemes: SECURITY_SCHEMES }),
      },
    },
    stripBasePath: false,
    convertConstToEnum: false,
    transform: createJsonSchemaTransform({
      schemaRegistry,
      // `describe` writes to zod's global registry, which the transform does not read when given another.
      zodToJsonConfig: {
        override: ({ zodSchema, jsonSchema }) => Object.assign(jsonSchema, z.globalRegistry.get(zodSchema)),
      },
    }),
  });
  for (const route of routes) {
    const { method, url, name, summary, access } = route;
    const security = hasKey && access !== 'open' ? SECURITY : undefined;
    const schema = { operationId: name, summary, security, response: responseSchemas(route) };
    app.route({ method, url, schema: { ...schema, ...requestSchema(route) }, handler() {} });
  }
  await app.ready();
  return app.swagger();
}
