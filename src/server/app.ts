import { Hono, type MiddlewareHandler } from 'hono';
import { secureHeaders } from 'hono/secure-headers';
import { readDashboardHtml } from '../exporters/formats/html-report.js';
import { type ErrorContext, HttpError, toHttpError } from './http-error.js';
import { createOpenApiDocument } from './openapi.js';
import { parseQuery } from './request-parsing.js';
import type { Route } from './route.js';

const RETRY_AFTER_SECONDS = 5;

/** Mounts `routes`, their OpenAPI document and the dashboard behind `accessControl`. An error body is `{message, field?}`. */
export function createApp(
  routes: readonly Route[],
  accessControl: MiddlewareHandler,
  errorContext: ErrorContext,
): Hono {
  const app = new Hono();
  app.use(
    // The dashboard sets the rest of its policy in a meta tag, which cannot set frame-ancestors.
    secureHeaders({ contentSecurityPolicy: { frameAncestors: ["'none'"] }, strictTransportSecurity: false }),
    (context, next) => {
      // The adapter creates the signal on first use, and one that is created after a disconnect is never aborted.
      void context.req.raw.signal;
      context.header('cache-control', 'no-store');
      return next();
    },
    accessControl,
  );
  app.get('/', (context) => context.html(readDashboardHtml()));
  app.get('/openapi.json', (context) => context.json(createOpenApiDocument(routes)));
  mountRoutes(app, routes);

  app.notFound((context) => context.json({ message: 'There is no such route. /openapi.json lists them.' }, 404));
  app.onError((error, context) => {
    // The client has disconnected, which most likely caused the error, so it is not logged.
    if (context.req.raw.signal.aborted) return context.body(null, 400);
    const { status, message, field } = toHttpError(error, errorContext);
    if (status === 429) context.header('retry-after', String(RETRY_AFTER_SECONDS));
    return context.json({ message, field }, status);
  });
  return app;
}

/** Mounts each route, and responds with 405 to any other method on its path. */
function mountRoutes(app: Hono, routes: readonly Route[]): void {
  for (const { method, path, query, handle } of routes) {
    app.on(method, toHonoPath(path), (context) => handle(context, query ? parseQuery(context.req, query) : {}));
  }
  for (const path of new Set(routes.map(({ path }) => path))) {
    const allowedMethods = routes.filter((route) => route.path === path).map(({ method }) => method.toUpperCase());
    app.all(toHonoPath(path), (context) => {
      context.header('allow', allowedMethods.join(', '));
      throw new HttpError(405, `${path} accepts only ${allowedMethods.join(' or ')}.`);
    });
  }
}

/** Converts `/jobs/{id}` to `/jobs/:id`. */
function toHonoPath(openApiPath: string): string {
  return openApiPath.replace(/\{(\w+)\}/g, ':$1');
}
