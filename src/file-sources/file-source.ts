import type { SourceLocation } from './source-url.js';

/**
 * A file tree. Paths are relative to its root, which is `''`, and are encoded as file-path.ts describes. An
 * error for one path is returned as a value; RunError is thrown if the server remains unreachable.
 */
export interface FileSource extends Omit<SourceConnection, 'isOpen'> {
  readonly location: SourceLocation;
}

/** One connection to a source, which serves one call at a time. A call throws if the connection itself fails. */
export interface SourceConnection {
  /** The real, absolute path of the root on its machine. */
  readonly root: string;
  list(directory: string): Promise<DirectoryListing>;
  read(path: string, maxBytes: number): Promise<FileContent>;
  /** Returns the real, absolute path of `directory`, or undefined if it is not an accessible directory. */
  resolveDirectory(directory: string): Promise<string | undefined>;
  /** Creates `directory`, whose parent must exist. */
  createDirectory(directory: string): Promise<WriteResult>;
  /** Renames a file or a symlink. Fails if `newPath` exists. */
  rename(path: string, newPath: string): Promise<WriteResult>;
  /** FTP only. Returns true if listed times come from LIST: in the server's time zone, and to the minute or the day. */
  hasLocalTimes?(): boolean;
  /** FTP only. Returns a file's modification time to the second; undefined if the server does not give it. */
  readModifiedTime?(path: string): Promise<number | undefined>;
  /** Returns false once the connection is known to be closed. */
  isOpen(): boolean;
  close(): void;
}

/** Opens and authenticates a new connection. */
export type SourceConnector = () => Promise<SourceConnection>;

export interface SourceOptions {
  /** Called at most once, if a password is required and neither the URL nor the environment has one. */
  readonly askPassword?: (() => Promise<string>) | undefined;
  /** Uses FTP's active mode, in which the server opens the data connections. */
  readonly ftpActive?: boolean;
  /** If false, an `ftp://` source does not try AUTH TLS. */
  readonly ftpTls?: boolean;
  /** Returns the URL of the proxy for an FTP server, or undefined for a direct connection. */
  readonly selectProxy?: (serverUrl: URL) => string | undefined;
  readonly onNotice?: ((message: string) => void) | undefined;
  /** Additional CA certificates for FTPS, in PEM format. */
  readonly caCertificates?: readonly string[];
  /** Hosts whose FTPS certificate is not verified. */
  readonly insecureHosts?: readonly string[];
  /** Read instead of ~/.ssh/known_hosts. */
  readonly knownHostsFile?: string | undefined;
  /** A private key for SFTP, tried instead of the agent and the keys in ~/.ssh. */
  readonly keyFile?: string | undefined;
  /** Uses only the password in the URL: none from the environment, and no key or agent of this machine. */
  readonly denyLocalCredentials?: boolean | undefined;
  /** Used instead of resolving the host, so that the connection goes to the IP address that the caller validated. */
  readonly ipAddress?: string | undefined;
  /** The longest wait for data from the server. */
  readonly timeoutMs?: number;
  /** The delays between reconnection attempts. After the last attempt fails, calls throw RunError. */
  readonly reconnectDelaysMs?: readonly number[];
}

/** `SourceOptions` with the default timeout applied, as the FTP and SFTP connectors receive them. */
export type ServerOptions = SourceOptions & { readonly timeoutMs: number };

export interface DirectoryListing {
  readonly files: FileEntry[];
  readonly subdirectories: string[];
  readonly links: LinkEntry[];
  /** Present if the listing may be incomplete. */
  readonly errorMessage?: string | undefined;
}

export interface FileEntry {
  readonly path: string;
  readonly size: number | undefined;
  readonly modifiedMs: number | undefined;
  /** MLSD's `unique` fact, which is equal for two paths of one file. It may be an FTP server's only sign of a symlink. */
  readonly identity?: string | undefined;
}

/** A symbolic link. */
export interface LinkEntry {
  readonly path: string;
  /** The target's type; `unknown` if the link dangles or the target is inaccessible. The ledger stores these values. */
  readonly kind: 'file' | 'folder' | 'unknown';
  /** The result of `readlink`, if the server gives it. */
  readonly text: string | undefined;
  /** The immediate target, relative to the root; undefined if that is outside the root or unknown. */
  readonly target: string | undefined;
}

export type FileContent = { readonly bytes: Buffer; readonly truncated: boolean } | { readonly errorMessage: string };

/** The result of a change to a source. After a lost connection, the change may have been made despite an error. */
export interface WriteResult {
  readonly errorMessage?: string;
}

/** Returns the result of a change that failed because of `reason`. */
export function createWriteError(reason: string): WriteResult {
  return { errorMessage: reason };
}

/** Returns a listing with new, empty arrays. */
export function createEmptyListing(): DirectoryListing {
  return { files: [], subdirectories: [], links: [] };
}

/** Returns the result of `list` for a directory that could not be read because of `reason`. */
export function createUnreadableListing(reason: string): DirectoryListing {
  return { ...createEmptyListing(), errorMessage: `The directory could not be read: ${reason}` };
}

/** Returns true if `listing` has an error and no entries. */
export function isUnreadable(listing: DirectoryListing): boolean {
  return (
    listing.errorMessage !== undefined &&
    listing.files.length + listing.subdirectories.length + listing.links.length === 0
  );
}

/** Returns the result of `read` for a file that could not be read because of `reason`. */
export function createUnreadableContent(reason: string): FileContent {
  return { errorMessage: `The file could not be read: ${reason}` };
}

/** Truncates `bytes` to `maxBytes`. The caller must request more than `maxBytes`, so that truncation is detectable. */
export function truncateContent(bytes: Buffer, maxBytes: number): FileContent {
  return { bytes: bytes.subarray(0, maxBytes), truncated: bytes.length > maxBytes };
}
