import { z } from 'zod';
import { parseSettings } from '../../config/settings.js';
import { previewList } from '../../input/list-preview.js';
import { formatClientMessage, HttpError } from '../http-error.js';
import { createOptionSchemas, toLibraryOptions } from '../jobs/job-options.js';
import { MAX_UPLOAD_BYTES } from '../limits.js';
import { createBodyStream, getMediaType } from '../request-parsing.js';
import { defineRoute, type Route } from '../route.js';
import type { ServerContext } from '../server-context.js';

const MEDIA_TYPE = 'application/octet-stream';
const PREVIEW_FIELDS = ['encoding', 'sheet', 'url_column', 'expect_column'];

/** Creates the routes that store a file for a job, and preview it as a list. */
export function createUploadRoutes({ uploadStore, outputRoot }: ServerContext): Route[] {
  const listOptions = Object.entries(createOptionSchemas('check', 'query'));
  return [
    defineRoute({
      method: 'post',
      path: '/api/uploads',
      operationId: 'uploadFile',
      summary: 'Store a list, keep list, access log or database dump, plain or gzipped, for a job to name by its id',
      query: z.strictObject({ name: z.string().min(1).max(1000).default('file') }),
      requestBody: { [MEDIA_TYPE]: z.string() },
      response: { status: 201, schema: z.object({ id: z.string() }) },
      async handle(context, { name }) {
        if (getMediaType(context.req) !== MEDIA_TYPE) throw new HttpError(415, `Content-Type must be ${MEDIA_TYPE}.`);
        const content = createBodyStream(context.req, MAX_UPLOAD_BYTES, { allowGzip: true });
        return context.json({ id: await uploadStore.addUpload(name, content) }, 201);
      },
    }),
    defineRoute({
      method: 'get',
      path: '/api/uploads/{id}/preview',
      operationId: 'previewList',
      summary: 'Get the sheets, URL columns and first rows of an uploaded list, and the options that it needs',
      query: z.strictObject(Object.fromEntries(listOptions.filter(([name]) => PREVIEW_FIELDS.includes(name)))),
      response: { status: 200, schema: z.looseObject({}) },
      async handle(context, query) {
        const path = uploadStore.getPath(context.req.param('id') ?? '', 'upload');
        const { error, ...preview } = await previewList(path, parseSettings('check', toLibraryOptions(query)));
        return context.json({ ...preview, error: error && formatClientMessage(error, outputRoot) });
      },
    }),
  ];
}
