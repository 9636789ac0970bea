import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { accessSync, constants, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { listen, PASSWORD, sourceAddress, USER } from '../support/file-server.js';
import { writeTree } from '../support/file-tree.js';

/** The uid of `nobody`, which also exists for programs that run without nss_wrapper. */
const ACCOUNT_ID = 65_534;
const runProgram = (program, ...args) => execFileSync(program, args, { encoding: 'utf8', stdio: 'pipe' }).trim();

/** Starts vsftpd. `tls` is `explicit`, `implicit` or absent. `timeZone` is a value of TZ for the listed times. */
export async function startVsftpd(directory, { tls, active = false, timeZone, isWritable = false } = {}) {
  const { tempDirectory, env } = createIsolatedAccount(directory);
  const caFile = `${tempDirectory}/certificate.pem`;
  const settings = [
    ...['listen=NO', 'anonymous_enable=NO', 'local_enable=YES', 'pam_service_name=vsftpd', 'delay_failed_login=0'],
    ...[`secure_chroot_dir=${tempDirectory}/empty`, 'chroot_local_user=YES'],
    active ? 'pasv_enable=NO' : 'port_enable=NO',
  ];
  if (isWritable) settings.push('write_enable=YES', 'allow_writeable_chroot=YES');
  if (timeZone) {
    settings.push('use_localtime=YES');
    Object.assign(env, { TZ: timeZone });
  }
  if (tls) {
    const key = [
      '-newkey',
      'ec',
      '-pkeyopt',
      'ec_paramgen_curve:P-256',
      '-nodes',
      '-keyout',
      `${tempDirectory}/key.pem`,
    ];
    runProgram(
      'openssl',
      'req',
      '-x509',
      ...key,
      '-out',
      caFile,
      '-subj',
      '/CN=test',
      '-addext',
      'subjectAltName=IP:127.0.0.1',
    );
    settings.push('ssl_enable=YES', 'require_ssl_reuse=YES', `implicit_ssl=${tls === 'implicit' ? 'YES' : 'NO'}`);
    settings.push(`rsa_cert_file=${caFile}`, `rsa_private_key_file=${tempDirectory}/key.pem`);
  }
  writeFileSync(`${tempDirectory}/vsftpd.conf`, `${settings.join('\n')}\n`);
  const server = await spawnPerConnection('/usr/sbin/vsftpd', [`${tempDirectory}/vsftpd.conf`], { tempDirectory, env });
  const options = { ftpActive: active, caCertificates: tls && [readFileSync(caFile, 'utf8')] };
  return { ...server, address: sourceAddress(tls ? 'ftps' : 'ftp', server.port), options };
}

/** Starts sshd. In addition to the password, it accepts the private keys `keyFile` and `lockedKeyFile`, whose passphrase is PASSWORD. */
export async function startOpenSsh(directory, { signHostKey, isWritable = false } = {}) {
  const { tempDirectory, env } = createIsolatedAccount(directory);
  const generateKey = (name, type, passphrase = '') => {
    runProgram('ssh-keygen', '-q', '-t', type, '-N', passphrase, '-f', `${tempDirectory}/${name}`);
    return readFileSync(`${tempDirectory}/${name}.pub`, 'utf8');
  };
  generateKey('preferred_host', 'ed25519');
  const hostKey = generateKey('known_host', 'ecdsa');
  writeFileSync(
    `${tempDirectory}/authorized`,
    generateKey('key', 'ed25519') + generateKey('locked_key', 'ecdsa', PASSWORD),
  );
  const settings = [
    ...[
      `HostKey ${tempDirectory}/preferred_host`,
      `HostKey ${tempDirectory}/known_host`,
      `AuthorizedKeysFile ${tempDirectory}/authorized`,
    ],
    // internal-sftp closes the descriptors that nss_wrapper holds, which then rewinds a directory that reuses one.
    ...['StrictModes no', 'UsePAM no', `Subsystem sftp /usr/lib/openssh/sftp-server${isWritable ? '' : ' -R'}`],
  ];
  const hostKeyFile = `${tempDirectory}/known_host.pub`;
  if (signHostKey) {
    signHostKey(hostKeyFile);
    settings.push(`HostCertificate ${tempDirectory}/known_host-cert.pub`);
  }
  writeFileSync(`${tempDirectory}/sshd_config`, `${settings.join('\n')}\n`);
  mkdirSync('/run/sshd', { recursive: true });
  const server = await spawnPerConnection('/usr/sbin/sshd', ['-i', '-f', `${tempDirectory}/sshd_config`], {
    tempDirectory,
    env,
  });
  const knownHostsFile = `${tempDirectory}/known_hosts`;
  writeFileSync(knownHostsFile, `[127.0.0.1]:${server.port} ${hostKey}`);
  runProgram('ssh-keygen', '-H', '-f', knownHostsFile);
  const keys = { hostKeyFile, keyFile: `${tempDirectory}/key`, lockedKeyFile: `${tempDirectory}/locked_key` };
  return { ...server, ...keys, address: sourceAddress('sftp', server.port), options: { knownHostsFile } };
}

const PYFTPDLIB = `
import sys
from pyftpdlib import authorizers, handlers, servers
port, user, password, directory = sys.argv[1:]
handlers.FTPHandler.auth_failed_timeout = 0.001
handlers.FTPHandler.authorizer = authorizers.DummyAuthorizer()
handlers.FTPHandler.authorizer.add_user(user, password, directory)
server = servers.FTPServer(("127.0.0.1", int(port)), handlers.FTPHandler)
print(server.address[1], flush=True)
server.serve_forever()`;

/** Starts pyftpdlib, whose MLSD lists symlinks as their targets. `dropConnections` restarts it. */
export async function startPyftpdlib(directory) {
  runProgram('/usr/bin/python3', '-c', 'import pyftpdlib');
  const startProcess = async (requestedPort) => {
    const args = ['-c', PYFTPDLIB, String(requestedPort), USER, PASSWORD, directory];
    const settings = { uid: ACCOUNT_ID, gid: ACCOUNT_ID, cwd: '/', stdio: ['ignore', 'pipe', 'ignore'] };
    const child = spawn('/usr/bin/python3', args, settings);
    const exited = once(child, 'exit');
    const [port] = await once(createInterface(child.stdout), 'line');
    const stop = () => {
      child.kill('SIGKILL');
      return exited;
    };
    return { port, stop };
  };
  let instance = await startProcess(0);
  return {
    address: sourceAddress('ftp', instance.port),
    close: () => instance.stop(),
    async dropConnections() {
      await instance.stop();
      instance = await startProcess(instance.port);
    },
  };
}

/** Creates an account that exists only for programs started with the returned `env`, so that no system account changes. */
function createIsolatedAccount(home) {
  if (process.getuid() !== 0) throw new Error('vsftpd and OpenSSH check passwords only when they run as root.');
  const library = /^\S+libnss_wrapper\.so$/m.exec(runProgram('dpkg', '--listfiles', 'libnss-wrapper'))[0];
  const hash = runProgram('openssl', 'passwd', '-6', PASSWORD);
  const systemAccounts = readFileSync('/etc/passwd', 'utf8');
  const tempDirectory = writeTree({
    passwd: `${USER}:${hash}:${ACCOUNT_ID}:${ACCOUNT_ID}::${home}:/bin/sh\n${systemAccounts}`,
    shadow: `${USER}:${hash}:19000:0:99999:7:::\n`,
    'empty/': '',
  });
  const files = { NSS_WRAPPER_PASSWD: `${tempDirectory}/passwd`, NSS_WRAPPER_SHADOW: `${tempDirectory}/shadow` };
  return { tempDirectory, env: { ...files, NSS_WRAPPER_GROUP: '/etc/group', LD_PRELOAD: library } };
}

/** Runs a server as inetd would, which lets the system choose the port and needs no wait for startup. */
async function spawnPerConnection(program, args, { tempDirectory, env }) {
  accessSync(program, constants.X_OK);
  const handleConnection = (socket) =>
    spawn(program, args, { env, stdio: [socket, socket, 'ignore'] }).on('exit', () => socket.destroy());
  const server = await listen(handleConnection, { pauseOnConnect: true });
  const close = () => {
    server.close();
    rmSync(tempDirectory, { recursive: true, force: true });
  };
  return { ...server, close };
}
