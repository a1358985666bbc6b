import { z } from 'zod';
import { PACKAGE } from '../package.js';
import { isFhir, type Route, takesJson } from './route.js';
import { failureSchema, NAMED_SCHEMAS } from './schemas.js';

const FHIR = 'application/fhir+json';

/** Converts all the schemas in one pass, so that each refers to the named ones that it holds. */
function convert(routes: Route[]) {
  const registry = z.registry<{ id: string }>();
  const ids = new Map<z.ZodType, string>();
  const add = (schema: z.ZodType, id: string) => {
    if (ids.has(schema)) return;
    ids.set(schema, id);
    registry.add(schema, { id });
  };
  for (const [id, schema] of Object.entries(NAMED_SCHEMAS)) add(schema, id);
  for (const { name, output } of routes) if (typeof output !== 'string') add(output, `${name}Response`);
  const uri = (id: string) => `#/components/schemas/${id}`;
  const schemas = Object.entries(z.toJSONSchema(registry, { uri }).schemas).map(
    ([id, { $id, $schema, ...schema }]) => [id, schema],
  );
  return {
    schemas: Object.fromEntries(schemas),
    refer: (schema: z.ZodType) => ({ $ref: uri(ids.get(schema) ?? '') }),
  };
}

function requestOf(route: Route): object {
  const { $schema, ...schema } = z.toJSONSchema(route.input, { io: 'input', unrepresentable: 'any' });
  const properties = Object.entries(schema.properties ?? {});
  if (takesJson(route)) {
    const content = { [isFhir(route.url) ? FHIR : 'application/json']: { schema } };
    return properties.length === 0 ? {} : { requestBody: { required: true, content } };
  }
  const parameters = properties.map(([name, property]) => ({
    name,
    in: route.url.includes(`:${name}`) ? 'path' : 'query',
    required: schema.required?.includes(name) ?? false,
    schema: property,
  }));
  const file = { required: true, content: { 'application/octet-stream': {} } };
  return { parameters, ...(route.upload && { requestBody: file }) };
}

/** OpenAPI 3.1. Its server is the document's own folder, which holds under any prefix or proxy. */
export function openApiDocument(routes: Route[], hasKey: boolean): object {
  const { schemas, refer } = convert(routes);
  const paths: Record<string, Record<string, object>> = {};
  for (const route of routes) {
    const { method, url, name, summary, access, output } = route;
    const json = (schema: z.ZodType) =>
      isFhir(url)
        ? { [FHIR]: { schema: { type: 'object' } } }
        : { 'application/json': { schema: refer(schema) } };
    const path = url.replace(/:(\w+)/, '{$1}');
    paths[path] ??= {};
    paths[path][method.toLowerCase()] = {
      operationId: name,
      summary,
      ...requestOf(route),
      ...(hasKey && access !== 'open' && { security: [{ bearer: [] }, { apiKey: [] }] }),
      responses: {
        200: { description: 'Done', content: typeof output === 'string' ? { [output]: {} } : json(output) },
        ...(access === 'queued' && {
          429: { description: 'The queue is full. See Retry-After.', content: json(failureSchema) },
        }),
        default: { description: 'A failure, with a stable code', content: json(failureSchema) },
      },
    };
  }
  const securitySchemes = {
    bearer: { type: 'http', scheme: 'bearer' },
    apiKey: { type: 'apiKey', in: 'header', name: 'X-API-Key' },
  };
  return {
    openapi: '3.1.0',
    info: { title: 'bertmcn', version: PACKAGE.version, description: PACKAGE.description },
    servers: [{ url: '.' }],
    paths,
    components: { schemas, ...(hasKey && { securitySchemes }) },
  };
}
