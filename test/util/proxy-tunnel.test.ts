import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { startSite } from '../support/http-server.js';
import { startProxy } from '../support/proxies.js';

/** Returns the output of `code`. Only a child process can be killed in a reconnect loop, and can force garbage collection. */
async function runInChildProcess(code) {
  const program = `
    import { once } from 'node:events';
    import { connect, Socket } from 'node:net';
    import { setTimeout } from 'node:timers/promises';
    import { openTunnel } from '${new URL('../../dist/util/proxy-tunnel.js', import.meta.url)}';
    ${code}`;
  const args = ['--expose-gc', '--input-type=module', '--eval', program];
  return (await promisify(execFile)(process.execPath, args, { timeout: 15_000, killSignal: 'SIGKILL' })).stdout;
}

test.for(['http', 'socks5'])('a tunnel fails when the connection to its %s proxy has already closed', async (kind) => {
  const output = await runInChildProcess(`
    const socket = new Socket().destroy();
    await once(socket, 'close');
    const pending = openTunnel(socket, new URL('${kind}://proxy.test/'), new URL('https://a.test/'), 60_000);
    process.stdout.write(await pending.catch((error) => error.code));`);
  expect(output).toBe('ECONNRESET');
});

test.for(['http', 'socks5'])('a closed tunnel through a %s proxy does not stay in memory', async (kind) => {
  const [site, proxy] = [await startSite({}), await startProxy(kind)];
  const output = await runInChildProcess(`
    async function useOne() {
      const socket = connect(${proxy.port}, '127.0.0.1');
      await once(socket, 'connect');
      await openTunnel(socket, new URL('${proxy.url}'), new URL('${site.origin}'), 2000);
      return new WeakRef(socket.destroy());
    }
    const used = await useOne();
    do await setTimeout(100).then(() => gc());
    while (used.deref());
    process.stdout.write('collected');`);
  expect(output).toBe('collected');
});
