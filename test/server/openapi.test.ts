import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { html, startSite } from '../support/http-server.js';
import { startApi } from './api-client.js';

const toZodSchema = ({ content }) => z.fromJSONSchema(content['application/json'].schema);

test('the OpenAPI document describes the requests and responses of the server', async () => {
  const { origin } = await startSite({ '/': html('Home') });
  const api = await startApi();
  const { paths } = (await api.get('/openapi.json')).json;
  const jobRequest = { command: 'check', name: 'a', urls: [origin], options: { timeout: '5s', accept: [403] } };
  const requestSchema = toZodSchema(paths['/api/jobs'].post.requestBody);
  expect(requestSchema.safeParse(jobRequest).success).toBe(true);
  expect(requestSchema.safeParse({ ...jobRequest, options: { log: 'x' } }).success).toBe(false);

  const operations = [
    ['/api/jobs', 'post', await api.post('/api/jobs', jobRequest)],
    ['/validate', 'post', await api.post('/validate', [{ url: origin }, { url: '' }])],
  ];
  await api.readEvents('a');
  for (const path of ['/ping', '/api/jobs', '/api/jobs/{id}', '/api/jobs/{id}/files', '/api/jobs/{id}/results']) {
    operations.push([path, 'get', await api.get(path.replace('{id}', 'a'))]);
  }
  for (const [path, method, { status, json }] of operations) {
    expect([path, toZodSchema(paths[path][method].responses[status]).safeParse(json).error]).toEqual([path, undefined]);
  }
});

test('the OpenAPI document has the exact schemas of the list name and of coerced query parameters', async () => {
  const { paths } = (await (await startApi()).get('/openapi.json')).json;
  const [checkSchema] = paths['/api/jobs'].post.requestBody.content['application/json'].schema.oneOf;
  expect(new RegExp(checkSchema.properties.name.pattern, 'u').test('links.csv')).toBe(true);
  const offset = paths['/api/jobs/{id}/results'].get.parameters.find(({ name }) => name === 'offset');
  expect(offset).toMatchObject({ required: false, schema: { type: 'integer', default: 0 } });
});

test('the manual names every route, and every option that a job accepts', async () => {
  const { paths } = (await (await startApi()).get('/openapi.json')).json;
  const manual = readFileSync(new URL('../../docs/api.md', import.meta.url), 'utf8');
  const commandSchemas = paths['/api/jobs'].post.requestBody.content['application/json'].schema.oneOf;
  const options = commandSchemas.flatMap(({ properties }) =>
    Object.keys(properties.options.properties).map((name) => `\`${name}\``),
  );
  const routes = Object.keys(paths).map((path) => path.replace(/^\/api\/jobs\/\{id\}\//, '/'));
  expect([...routes, ...options].filter((name) => !manual.includes(name))).toEqual([]);
});
