import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { mergeOptionSources } from '../../src/config/merge-sources.js';
import { UsageError } from '../../src/util/errors.js';
import { createTempDirectory } from '../support/program.js';

function mergeSources(files, flags = {}, environment = {}, directory = createTempDirectory()) {
  const fileOptions = Object.entries(files).map(([option, text]) => {
    writeFileSync(join(directory, option), text);
    return [option, join(directory, option)];
  });
  return mergeOptionSources('check', { ...Object.fromEntries(fileOptions), ...flags }, environment);
}

test('precedence is flags, then the environment, then --secrets, then --config', async () => {
  const files = {
    config: 'timeout: 1s\ndelay: 1s\nper-host: 1\nconcurrency: 1',
    secrets: 'LINKLEDGER_TIMEOUT=2s\nLINKLEDGER_DELAY=2s\nLINKLEDGER_PER_HOST=2',
  };
  const environment = { LINKLEDGER_TIMEOUT: '3s', LINKLEDGER_DELAY: '3s', LINKLEDGER_PER_HOST: '' };
  const options = await mergeSources(files, { timeout: '4s' }, environment);
  expect(options).toEqual({ timeout: '4s', delay: '3s', perHost: '2', concurrency: '1' });
});

test.each([
  '# Daily\nper-host:\u00a04\nbom: false\nout: 007\nformat: [json, junit]\ndepth: 3\nlog:\n',
  '\uFEFF---\r\nPer_Host: "4"\r\nno-bom: Yes\r\n\r\n--out: 007\r\nformat:\r\n  - json\r\n  - junit\r\n',
  '// Daily\n{\n\t"perHost": 4,\n\t"bom": false,\n\t"out": "007",\n\t"log": null,\n\t"format": ["json", "junit"],\n}',
  Buffer.from('\uFEFFper host: 4\rbom: off\rout: 007\rformat: [json, junit]', 'utf16le'),
])('a config gives the same options in any syntax: %j', async (config) => {
  expect(await mergeSources({ config })).toEqual({ perHost: '4', bom: false, out: '007', format: ['json', 'junit'] });
});

test.each([
  ['out: a\ntimout: 5s', /"timout" on line 2 of .* is not an option\. Did you mean "timeout"\?/],
  ['timeout: 5', /"timeout" on line 1 of .* needs a duration/],
  ['out: a\nout: b', /repeated on line 2/],
  ['timeout = 5s', /not a set of options/],
  ['header:\n  - Cookie: s3cret', /Put quotes around/],
  ['header: Cookie: s3cret', /Line 1 of .* is not valid YAML/],
  ['webhook: s3cret', /needs an http or https URL\.$/],
  ['exclude: *.pdf', /Put quotes around/],
  ['{"out": "C:\\work"}', /not valid YAML or JSON/],
])('the config %j is rejected with the cause', async (config, message) => {
  const error = await mergeSources({ config }).catch((error) => error);
  expect(error.message).toMatch(message);
  expect(error.message).not.toContain('s3cret');
});

test("--secrets accepts shell syntax, and ignores other programs' variables", async () => {
  const secrets = [
    '\uFEFF# Mail',
    'export LINKLEDGER_SMTP_URL = "smtp://a:b@mail.example.test" # work',
    "linkledger_header='a.test=Cookie: x=1 #2'",
    'LINKLEDGER_HEADER=b.test=Cookie: y=1 # staging',
    'LINKLEDGER_FILES_PASSWORD=#a#b$c=',
    'LINKLEDGER_WEBHOOK=',
    'https_proxy=http://file.example.test',
    'DATABASE_URL=postgres://db',
  ].join('\r\n');
  const environment = { HTTPS_PROXY: 'http://shell.example.test' };
  expect(await mergeSources({ secrets }, {}, environment)).toEqual({
    smtpUrl: 'smtp://a:b@mail.example.test',
    header: ['a.test=Cookie: x=1 #2', 'b.test=Cookie: y=1'],
  });
  expect(environment).toEqual({ HTTPS_PROXY: 'http://shell.example.test', LINKLEDGER_FILES_PASSWORD: '#a#b$c=' });
});

test("the secrets may hold a queue's password and key", async () => {
  const environment = {};
  await mergeSources({ secrets: 'LINKLEDGER_QUEUE_PASSWORD=a\nLINKLEDGER_QUEUE_KEY=b' }, {}, environment);
  expect(environment).toEqual({ LINKLEDGER_QUEUE_PASSWORD: 'a', LINKLEDGER_QUEUE_KEY: 'b' });
});

test.each([
  ['LINKLEDGER_SMPT_URL=s3cret', /Did you mean LINKLEDGER_SMTP_URL\?/],
  ['\ns3cret', /line 2 of .* has another form/],
  ['LINKLEDGER_FILES_PASSWORD="s3cret', /unterminated quote/],
  ['LINKLEDGER_FILES_PASSWORD=s3cret\nLINKLEDGER_FILES_PASSWORD=other', /a different value on line 2/],
])('the secrets %j are rejected without showing a value', async (secrets, message) => {
  const error = await mergeSources({ secrets }).catch((error) => error);
  expect(error.message).toMatch(message);
  expect(error.message).not.toContain('s3cret');
});

test.each(['config', 'secrets'])('any %s file is parsed or rejected with a UsageError', async (option) => {
  const directory = createTempDirectory();
  const tokens = fc.constantFrom(...'\n :=-#"\'[]{},&*!|?', 'out', 'header', 'bom', 'LINKLEDGER_', '__proto__', 'a');
  const property = fc.asyncProperty(fc.array(tokens, { maxLength: 12 }), async (parts) => {
    const result = await mergeSources({ [option]: parts.join('') }, {}, {}, directory).catch((error) => error);
    expect(result instanceof Error).toBe(result instanceof UsageError);
  });
  await fc.assert(property, { seed: 1, numRuns: 300 });
});
