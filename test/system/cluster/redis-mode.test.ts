import { expect, test } from 'vitest';
import { checkRedis } from '../../../src/cluster/redis.js';
import { getClosedPort, startRedis } from './cluster-fixture.js';

test('Redis Cluster is rejected at startup', async () => {
  const busPort = await getClosedPort();
  const redis = await startRedis((port) => [
    '--port',
    `${port}`,
    '--cluster-enabled',
    'yes',
    '--cluster-port',
    `${busPort}`,
  ]);
  await expect(checkRedis(redis.url)).rejects.toMatchObject({
    name: 'UsageError',
    message: expect.stringContaining('Redis Cluster'),
  });
});
