import type { Context } from 'hono';
import { z } from 'zod';

/** One API operation, declared once for both the router and the OpenAPI document. */
export interface Route<Query extends z.ZodObject = z.ZodObject> {
  method: 'get' | 'post' | 'delete';
  /** In OpenAPI syntax, such as `/api/jobs/{id}`. */
  path: string;
  /** Public: generated clients name their methods after it. */
  operationId: string;
  summary: string;
  query?: Query;
  /** The schema for each accepted media type. */
  requestBody?: Record<string, z.ZodType>;
  /** The success response. With a `schema`, `mediaType` defaults to `application/json`. */
  response: { status: number; mediaType?: string; schema?: z.ZodType };
  handle(context: Context, query: z.output<Query>): Response | Promise<Response>;
}

/** The query parameter `run`. */
export const RUN_PARAMETER = z.coerce
  .number()
  .int()
  .min(1)
  .optional()
  .describe('An earlier run of the job (default: the latest)');

/** Returns `route` unchanged. It exists to infer the `query` parameter of `handle` from the route's schema. */
export function defineRoute<Query extends z.ZodObject>(route: Route<Query>): Route {
  return route;
}

/** Returns the path parameter `id`. */
export function getJobId(context: Context): string {
  return context.req.param('id') ?? '';
}
