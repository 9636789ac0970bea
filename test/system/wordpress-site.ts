import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { promisify } from 'node:util';
import { onTestFinished, vi } from 'vitest';
import { writeTree } from '../support/file-tree.js';

const DEBIAN_DIRECTORY = '/usr/share/wordpress';
const STARTUP_TIMEOUT_MS = 30_000;

const runProgram = async (program: string, ...args: string[]) => (await promisify(execFile)(program, args)).stdout;

/**
 * Installs a copy of Debian's WordPress on a private MariaDB server, and serves it with PHP's built-in server until
 * the test ends. `runPhp` runs code with WordPress loaded, and `dumpDatabase` returns the path of a new dump.
 */
export async function startWordPress() {
  const directory = writeTree({});
  const [root, socketPath] = [`${directory}/www`, `${directory}/database.sock`];
  onTestFinished(() => rmSync(directory, { recursive: true, force: true }));

  const serverOptions = ['--no-defaults', `--datadir=${directory}/data`, '--user=root', '--innodb-log-file-size=4M'];
  const clientOptions = ['--no-defaults', `--socket=${socketPath}`, '--user=root'];
  await runProgram('mariadb-install-db', ...serverOptions, '--skip-name-resolve', '--skip-test-db');
  startServer('/usr/sbin/mariadbd', ...serverOptions, '--skip-networking', `--socket=${socketPath}`).stderr.resume();
  await vi.waitUntil(() => existsSync(socketPath), STARTUP_TIMEOUT_MS);
  await runProgram('mariadb', ...clientOptions, '--execute=CREATE DATABASE blog');

  await runProgram('cp', '--recursive', '--dereference', DEBIAN_DIRECTORY, root);
  const origin = await readOrigin(startServer('php', '-d', 'opcache.enable_cli=1', '-S', '127.0.0.1:0', '-t', root));
  const constants = {
    DB_NAME: 'blog',
    DB_USER: 'root',
    DB_PASSWORD: '',
    DB_HOST: `localhost:${socketPath}`,
    DB_CHARSET: 'utf8mb4',
    WP_HOME: origin,
    WP_SITEURL: origin,
    WP_DEFAULT_THEME: 'twentytwentyone',
    // These prevent every outgoing request.
    WP_HTTP_BLOCK_EXTERNAL: true,
    DISABLE_WP_CRON: true,
  };
  const definitions = Object.entries(constants).map(([name, value]) => `define('${name}', ${JSON.stringify(value)});`);
  writeFileSync(
    `${root}/wp-config.php`,
    `<?php ${definitions.join('\n')} $table_prefix = 'blog_'; require_once ABSPATH . 'wp-settings.php';`,
  );

  const runPhp = (code: string, preamble = '') =>
    runProgram(
      'php',
      '-r',
      `$_SERVER['HTTP_HOST'] = '${new URL(origin).host}'; ${preamble} require '${root}/wp-load.php';
       require_once ABSPATH . 'wp-admin/includes/admin.php'; wp_set_current_user(1); ${code}`,
    );
  await runPhp(
    `require_once ABSPATH . 'wp-admin/includes/upgrade.php';
     wp_install('Blog', 'admin', 'admin@blog.test', true, '', wp_generate_password());`,
    "define('WP_INSTALLING', true); function wp_new_blog_notification() {}",
  );
  const dumpDatabase = async (...options: string[]) => {
    const dumpPath = `${directory}/dump${options.join('')}.sql`;
    await runProgram('mariadb-dump', ...clientOptions, ...options, `--result-file=${dumpPath}`, 'blog');
    return dumpPath;
  };
  return { origin, root, runPhp, dumpDatabase };
}

/** Spawns a server that is killed when the test ends. */
function startServer(program: string, ...args: string[]) {
  const child = spawn(program, args, { stdio: ['ignore', 'ignore', 'pipe'] });
  const exited = once(child, 'exit');
  onTestFinished(async () => {
    child.kill('SIGKILL');
    await exited;
  });
  return child;
}

/** Returns the origin that PHP's server prints when it has chosen a port. */
async function readOrigin({ stderr }: ReturnType<typeof startServer>): Promise<string> {
  const [line] = await once(createInterface(stderr), 'line');
  const origin = /http:\/\/[\d.:]+/.exec(line)?.[0];
  if (!origin) throw new Error(`php -S printed no origin: ${line}`);
  return origin;
}
