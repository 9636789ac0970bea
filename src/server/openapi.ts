import {
  OpenAPIRegistry,
  OpenApiGeneratorV31,
  type RouteConfig,
  type ZodContentObject,
} from '@asteasolutions/zod-to-openapi';
import { z } from 'zod';
import { VERSION } from '../util/package.js';
import type { Route } from './route.js';

/** The released name of the error response, which generated clients depend on. */
const ERROR_RESPONSE_NAME = 'Refusal';

/** Generates the OpenAPI 3.1 document of `routes` from the schemas that validate their requests. */
export function createOpenApiDocument(routes: readonly Route[]): object {
  const registry = new OpenAPIRegistry();
  registry.registerComponent('securitySchemes', 'token', { type: 'http', scheme: 'bearer' });
  const errorResponse = registry.registerComponent('responses', ERROR_RESPONSE_NAME, {
    description: 'The cause of the error, and how to correct it',
    content: {
      'application/json': {
        schema: { type: 'object', properties: { message: { type: 'string' } }, required: ['message'] },
      },
    },
  });
  for (const route of routes) registry.registerPath(toRouteConfig(route, errorResponse.ref));
  return new OpenApiGeneratorV31(registry.definitions).generateDocument({
    openapi: '3.1.0',
    info: { title: 'linkledger', version: VERSION },
    // The empty requirement is for a loopback server without a token.
    security: [{ token: [] }, {}],
  });
}

function toRouteConfig(route: Route, errorResponse: { $ref: string }): RouteConfig {
  const { method, path, operationId, summary, query, requestBody, response } = route;
  const { status, schema, mediaType = schema && 'application/json' } = response;
  const pathParameters = [...path.matchAll(/\{(\w+)\}/g)].map(([, name]) => [name, z.string()]);
  return {
    method,
    path,
    operationId,
    summary,
    request: {
      params: z.object(Object.fromEntries(pathParameters)),
      ...(query && { query: withInputSchemas(query) }),
      ...(requestBody && { body: { required: true, content: toContent(requestBody) } }),
    },
    responses: {
      [status]: {
        description: summary,
        ...(mediaType && { content: toContent({ [mediaType]: schema ?? z.string() }) }),
      },
      default: errorResponse,
    },
  };
}

/**
 * Overrides the schema of each query parameter with zod's own description of its input. The generator would mark a
 * coerced number as nullable, and give a `stringbool` a boolean default.
 */
function withInputSchemas(query: z.ZodObject): z.ZodObject {
  const { properties = {} } = z.toJSONSchema(query, { io: 'input', unrepresentable: 'any' });
  const parameters = Object.entries(query.shape).map(([name, schema]) => [
    name,
    schema.meta({ param: { schema: properties[name] } }),
  ]);
  return z.object(Object.fromEntries(parameters));
}

function toContent(schemaByMediaType: Record<string, z.ZodType>): ZodContentObject {
  return Object.fromEntries(Object.entries(schemaByMediaType).map(([mediaType, schema]) => [mediaType, { schema }]));
}
