import { userInfo } from 'node:os';
import { getErrorCode, getErrorMessage, RunError, UsageError } from '../../util/errors.js';
import { formatPath } from '../file-path.js';
import type { ServerOptions, SourceConnector } from '../file-source.js';
import { createFileSystemConnection, type FileSystem, resolveDirectory } from '../file-system.js';
import type { Password } from '../password.js';
import { resolveRoot, type ServerLocation } from '../source-url.js';
import { createPasswordMethods, loadKeyMethods } from './auth-methods.js';
import { type KnownHosts, readKnownHosts } from './known-hosts.js';
import { openSession, resolveCertifiedKey } from './ssh-session.js';

/**
 * Returns a connector for an `sftp://` source. If `parsedLocation` has no user, the local user name applies.
 *
 * @throws UsageError if the key file or the known hosts file cannot be used.
 */
export async function createSftpConnector(
  parsedLocation: ServerLocation,
  password: Password,
  options: ServerOptions,
): Promise<SourceConnector> {
  const { display } = parsedLocation;
  const { keyFile, denyLocalCredentials } = options;
  if (denyLocalCredentials && !parsedLocation.user)
    throw new UsageError(`${display} needs a user, as in sftp://user@host.`);
  const user = parsedLocation.user || userInfo().username;
  const location = { ...parsedLocation, user };
  const listedHosts = await readKnownHosts(options.knownHostsFile, location);
  const keyMethods = await loadKeyMethods(user, password, options);
  let knownHosts: KnownHosts | undefined;
  let root: string | undefined;

  const logIn = async (): Promise<FileSystem> => {
    // The password is first, because an agent with many keys can exhaust the server's MaxAuthTries.
    const methods = keyFile ? keyMethods : [...createPasswordMethods(user, password.knownValue), ...keyMethods];
    knownHosts ??= await resolveCertifiedKey(listedHosts, location, options);
    const fileSystem = await openSession(location, methods, knownHosts, options);
    if (fileSystem) return fileSystem;
    if (keyFile) throw new UsageError(`${display} refused the login with the key file ${keyFile}.`);
    if (password.knownValue !== undefined)
      throw new UsageError(`${display} refused the login. Check the user and password.`);
    await password.getOrPrompt(`${display} accepted no key and needs a password`);
    return logIn();
  };

  const findRoot = async (fileSystem: FileSystem) =>
    resolveRoot(location, await fileSystem.realPath('.'), (path) => resolveDirectory(fileSystem, path));

  return async () => {
    let fileSystem: FileSystem | undefined;
    try {
      fileSystem = await logIn();
      root ??= await findRoot(fileSystem);
      return createFileSystemConnection(fileSystem, root);
    } catch (error) {
      fileSystem?.close();
      if (error instanceof UsageError) throw error;
      throw new RunError(`Cannot connect to ${display}: ${formatPath(getErrorMessage(error) || getErrorCode(error))}.`);
    }
  };
}
