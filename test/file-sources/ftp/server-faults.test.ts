import { describe, expect, test } from 'vitest';
import { RunError, UsageError } from '../../../src/util/errors.js';
import { listen, PASSWORD } from '../../support/file-server.js';
import { startFtpServer } from '../../support/ftp-server.js';
import { closeAfterTest, createTempTree, openTestSource, walkSource } from '../helpers.js';

const TREE = { 'a/1.txt': '', 'b/2.txt': '', 'c/3.txt': '', '.hidden': '' };
const ALL_PATHS = Object.keys(TREE).sort();
const formatFileLine = (name) => `-rw-r--r-- 1 u g 5 Jan 02  2024 ${name}\r\n`;
const formatDirectoryLine = (name) => `d${formatFileLine(name).slice(1)}`;

const startServer = (script, settings, tree = TREE) =>
  closeAfterTest(startFtpServer(createTempTree(tree), { script, ...settings }));
const walkServer = async (script, settings, options) =>
  walkSource(await openTestSource(await startServer(script, settings), options));
const interceptListing = (path, respond) => (line, session) =>
  /^(LIST|MLSD)/.test(line) && session.directory === path && respond(session);

describe('listings', () => {
  test('keeps the entries of a truncated listing and reports an error', async () => {
    const { paths, errors } = await walkServer(
      interceptListing('/b', ({ send }) =>
        send(formatFileLine('x'), '226-Options: -a\r\n226 Output truncated to 1 matches'),
      ),
    );
    expect(paths).toContain('b/x');
    expect(errors).toEqual({ b: expect.stringContaining('truncated to 1 matches') });
  });

  test('retries a listing whose last line is unterminated, and accepts it if it stays so', async () => {
    let requestCount = 0;
    const truncateOnce = interceptListing(
      '/b',
      ({ send }) => requestCount++ === 0 && send(formatFileLine('2.txt').slice(0, -5)),
    );
    expect(await walkServer(truncateOnce)).toMatchObject({ paths: ALL_PATHS });
    expect((await walkServer(interceptListing('/b', ({ send }) => send(formatFileLine('x').trim())))).paths).toContain(
      'b/x',
    );
  });

  test('retries three transient errors in one directory', async () => {
    let failureCount = 0;
    const { paths } = await walkServer(
      interceptListing('/b', ({ reply }) => failureCount++ < 3 && reply('451 Local error.')),
    );
    expect(paths).toEqual(ALL_PATHS);
  });

  test('removes duplicate entries', async () => {
    const { paths } = await walkServer(
      interceptListing('/', ({ send }) => send((formatFileLine('x') + formatDirectoryLine('a')).repeat(2))),
    );
    expect(paths).toEqual(['a/1.txt', 'x']);
  });

  test('counts the lines that it cannot parse', async () => {
    const { paths, errors } = await walkServer(
      interceptListing('/b', ({ send }) => send(`gibberish\r\n${formatFileLine('x')}`)),
    );
    expect(paths).toContain('b/x');
    expect(errors).toEqual({ b: expect.stringContaining('1 of the listing') });
  });

  test('treats only a total line, or "no files found", as an empty directory', async () => {
    expect((await walkServer(interceptListing('/b', ({ send }) => send('total 0\r\n')))).errors).toEqual({});
    expect((await walkServer(interceptListing('/b', ({ reply }) => reply('450 No files found')))).errors).toEqual({});
  });

  test('reports an empty response as an error if the server lists "." elsewhere', async () => {
    const listings = {
      '/': ['.', 'a', 'b'].map(formatDirectoryLine).join(''),
      '/a': formatDirectoryLine('.'),
      '/b': '',
    };
    const { errors } = await walkServer(
      (line, { directory, send }) => line.startsWith('LIST') && send(listings[directory]),
    );
    expect(Object.keys(errors)).toEqual(['b']);
  });

  test('falls back to LIST when the server parses -a as a path', async () => {
    const { paths } = await walkServer((line, { reply }) => line === 'LIST -a' && reply('550 -a: No such file'));
    expect(paths).toEqual(['a/1.txt', 'b/2.txt', 'c/3.txt']);
  });

  test('finds the dotfiles that MLSD omits', async () => {
    const script = (line, { directory, send }) => line === 'MLSD' && directory === '/' && send('type=dir; a\r\n');
    expect((await walkServer(script, { mlsd: true })).paths).toEqual(['.hidden', 'a/1.txt']);
  });

  test('falls back to LIST when MLSD is advertised but rejected', async () => {
    expect(
      (await walkServer((line, { reply }) => line === 'MLSD' && reply('500 What?'), { mlsd: true })).paths,
    ).toEqual(ALL_PATHS);
  });

  test('rejects a listed name that leaves its directory', async () => {
    const { directories, errors } = await walkServer(
      interceptListing('/b', ({ send }) => send(formatDirectoryLine('../../etc'))),
    );
    expect(directories.map(({ path }) => path).sort()).toEqual(['', 'a', 'b', 'c']);
    expect(Object.keys(errors)).toEqual(['b']);
  });

  test('never sends a name that would inject a command', async () => {
    const server = await startServer();
    expect((await (await openTestSource(server)).read('x\r\nDELE a/1.txt', 10)).errorMessage).toMatch(/line break/);
    expect(server.commands.join()).not.toContain('DELE');
  });
});

describe('symlinks that are listed as directories', () => {
  test('are detected from the PWD reply', async () => {
    const script = interceptListing('/b', ({ send }) => send(formatDirectoryLine('alias')));
    const server = await startServer(script, {}, { ...TREE, 'b/alias': { link: '../a' } });
    const { paths, links } = await walkSource(await openTestSource(server));
    expect(links['b/alias']).toMatchObject({ kind: 'folder', target: 'a' });
    expect(paths).toEqual(['.hidden', 'a/1.txt', 'c/3.txt']);
  });

  test('are detected by fingerprint when they form a loop that PWD hides', async () => {
    const { paths, errors } = await walkServer((line, session) => {
      if (line.startsWith('LIST')) return session.send(formatFileLine('x') + formatDirectoryLine('again'));
      return line.startsWith('CWD') && Object.assign(session, { directory: line.slice(4) }).reply('250 Changed.');
    });
    expect(paths).toEqual(['x']);
    expect(errors).toEqual({ again: expect.stringContaining('same entries as an ancestor') });
  });
});

describe('data connections', () => {
  test('fall back to PASV when the EPSV port times out', async () => {
    const { port } = await closeAfterTest(listen(() => {}));
    const script = (line, session) => {
      if (line !== 'EPSV') return false;
      session.data = new Promise(() => {});
      return session.reply(`229 Entering Extended Passive Mode (|||${port}|)`);
    };
    expect((await walkServer(script, {}, { timeoutMs: 500 })).paths).toEqual(ALL_PATHS);
  });

  test("use the control connection's peer, and not the IP address in the PASV reply", async () => {
    const script = async (line, { reply, listenForData }) => {
      if (line !== 'PASV') return line === 'EPSV' && reply('500 What?');
      const port = await listenForData();
      return reply(`227 Entering Passive Mode (127,0,0,2,${port >> 8},${port & 255})`);
    };
    expect((await walkServer(script)).paths).toEqual(ALL_PATHS);
  });

  const resetDataConnection = async ({ data, reply }) => {
    reply('150 Here it comes.');
    (await data).resetAndDestroy();
    return reply('426 Connection reset.');
  };

  test('are retried after a reset', async () => {
    let remainingResetCount = 1;
    const result = await walkServer(
      interceptListing('/b', (session) => remainingResetCount-- > 0 && resetDataConnection(session)),
    );
    expect([result.paths, result.errors]).toEqual([ALL_PATHS, {}]);
  });

  test('fail only one directory when they are always reset there', async () => {
    const { paths, errors } = await walkServer(interceptListing('/b', resetDataConnection));
    expect(paths).toEqual(['.hidden', 'a/1.txt', 'c/3.txt']);
    expect(Object.keys(errors)).toEqual(['b']);
  });

  test('suggest active mode when EPSV and PASV are rejected', async () => {
    const pendingSource = openTestSource(
      await startServer((line, { reply }) => /^(EPSV|PASV)/.test(line) && reply('550 Denied.')),
    );
    await expect(pendingSource).rejects.toThrow(RunError);
    await expect(pendingSource).rejects.toThrow('try with --ftp-active');
  });
});

describe('control connections', () => {
  test('are limited to one when the server allows no more', async () => {
    expect((await walkServer(undefined, { maxConnections: 1 })).paths).toEqual(ALL_PATHS);
  });

  test('retry transient errors at the first login, but not a wrong password', async () => {
    const injectedFailures = [({ socket }) => socket.resetAndDestroy(), ({ socket }) => socket.end('421 Busy.\r\n')];
    expect(
      (await walkServer((line, session) => line.startsWith('PASS') && injectedFailures.shift()?.(session))).paths,
    ).toEqual(ALL_PATHS);

    const rejectingServer = await startServer((line, { reply }) => line.startsWith('PASS') && reply('530 No.'));
    await expect(openTestSource(rejectingServer)).rejects.toThrow(UsageError);
    expect(rejectingServer.commands.filter((line) => line.startsWith('PASS'))).toHaveLength(1);
  });

  test('time out when the server sends no greeting', async () => {
    const { port } = await closeAfterTest(listen(() => {}));
    await expect(openTestSource({ address: `ftp://127.0.0.1:${port}` }, { timeoutMs: 100 })).rejects.toThrow(RunError);
  });

  test('stop at the first rejected login when the password changes during a run', async () => {
    let loginCount = 0;
    const server = await startServer(
      (line, { reply }) => line.startsWith('PASS') && ++loginCount > 1 && reply('530 No.'),
    );
    const source = await openTestSource(server);
    server.dropConnections();
    await expect(source.list('a')).rejects.toThrow(/was lost.*refused the login/);
    expect(loginCount).toBe(2);
  });

  test('redact a password that the server echoes', async () => {
    const server = await startServer((line, { reply }) => line.startsWith('PASS') && reply(`530 Bad ${line}`));
    const error = await openTestSource(server).catch((error) => error);
    expect(error.message).toContain('Bad PASS ***');
    expect(error.message).not.toContain(PASSWORD);
  });

  test('send no password to an ftps:// server that has no TLS', async () => {
    const server = await startServer();
    await expect(openTestSource({ address: server.address.replace('ftp:', 'ftps:') })).rejects.toThrow(UsageError);
    expect(server.commands.join()).not.toMatch(/PASS /);
  });
});
