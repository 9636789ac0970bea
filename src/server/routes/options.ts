import { z } from 'zod';
import { describeClientOptions, OPTION_DESCRIPTION } from '../jobs/job-options.js';
import { defineRoute, type Route } from '../route.js';

/** Creates the route from which the dashboard builds its form. */
export function createOptionRoutes(): Route[] {
  return [
    defineRoute({
      method: 'get',
      path: '/api/options',
      operationId: 'listOptions',
      summary: 'List the options that a job accepts',
      response: { status: 200, schema: z.array(OPTION_DESCRIPTION) },
      handle: (context) => context.json(describeClientOptions()),
    }),
  ];
}
