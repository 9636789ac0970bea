import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { NotificationOutbox } from '../../src/notifications/outbox.js';
import { writeTree } from '../support/file-tree.js';

const STORED_JSON =
  '{"subject":"S","lines":["L"],"summary":{"elapsedMs":1},"error":"E","pendingRecipients":["a@example.test"]}';

test('a stored notification keeps its JSON keys when it is read and written again, and a corrupt file is ignored', () => {
  const outputDirectory = writeTree({ 'outbox/1-mail.json': STORED_JSON, 'outbox/2-mail.json': '{' });
  const outbox = new NotificationOutbox();
  outbox.open(outputDirectory);
  expect(outbox.entries().map(([key]) => key)).toEqual(['1-mail']);

  outbox.set('3-mail', outbox.get('1-mail'));
  expect(readFileSync(join(outputDirectory, 'outbox/3-mail.json'), 'utf8')).toBe(STORED_JSON);
});
