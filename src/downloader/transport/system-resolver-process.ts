// The child process of `SystemResolver`. It receives `[id, hostname]`, sends `[id, Resolution]`, and exits with its parent.
import { lookup } from 'node:dns/promises';
import { createNetworkError } from '../../model/http.js';
import { getErrorCode } from '../../util/errors.js';

process.on('message', async ([id, hostname]: [number, string]) => {
  const resolution = await lookup(hostname, { all: true }).then(
    (records) => records.map(({ address }) => address),
    (error) => createNetworkError('dns', getErrorCode(error)),
  );
  process.send?.([id, resolution]);
});
