import { z } from 'zod';
import { MAX_JOB_SITES } from '../limits.js';
import { createOptionSchemas } from './job-options.js';

const URL_SCHEMA = z.string().min(1).max(8192);
const LIST_NAME_PATTERN = /^[^/\\\p{C}]{1,200}$/u;
const LIST_NAME_SCHEMA = z
  .string()
  .regex(LIST_NAME_PATTERN, 'It needs a name such as links.csv, with no directory')
  // Without this, zod-to-openapi appends the flag `/u` to the pattern.
  .meta({ pattern: LIST_NAME_PATTERN.source })
  .optional()
  .describe('Lists with the same name are runs of one job. A list without a name creates a new job');

/** The JSON body of `POST /api/jobs`, which job.json also stores. The keys are public. */
export const CREATE_JOB_REQUEST = z.discriminatedUnion('command', [
  z.strictObject({
    command: z.literal('check'),
    name: LIST_NAME_SCHEMA,
    urls: z.array(z.string()).optional(),
    rows: z.array(z.object({ id: z.union([z.string(), z.number()]).optional(), url: z.string() })).optional(),
    upload: z.string().optional().describe('The id of an uploaded list, which is deleted once the job has started'),
    source: z.strictObject({ job: z.string(), run: z.int() }).optional().describe('A run whose list to check again'),
    options: createOptionsObject('check'),
  }),
  z.strictObject({
    command: z.literal('crawl'),
    sites: z.array(URL_SCHEMA).min(1).max(MAX_JOB_SITES),
    options: createOptionsObject('crawl'),
  }),
  z.strictObject({
    command: z.literal('orphans'),
    site: URL_SCHEMA,
    files: URL_SCHEMA.optional().describe('An ftp://, ftps:// or sftp:// source, with its user and password'),
    options: createOptionsObject('orphans'),
  }),
]);

export type CreateJobRequest = z.output<typeof CREATE_JOB_REQUEST>;

/** The query of `POST /api/jobs`, which carries the name and the options if the body is CSV. */
export const UPLOAD_QUERY = z.strictObject({ name: LIST_NAME_SCHEMA, ...createOptionSchemas('check', 'query') });

function createOptionsObject(command: 'check' | 'crawl' | 'orphans') {
  return z.strictObject(createOptionSchemas(command, 'json')).default({});
}
