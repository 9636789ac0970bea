import type { FTPContext } from 'basic-ftp';
import type { DataChannel, Transfer } from './data-channel.js';
import { type ListedEntry, parseListing } from './listing-parser.js';
import { ignoreRejectedCommand, isCommandRejection, quoteReply } from './replies.js';

interface FtpListing {
  readonly entries: ListedEntry[];
  readonly hasDotEntry?: boolean;
  /** Present if the listing may be incomplete. */
  readonly errorMessage?: string | undefined;
}

const MAX_LISTING_MIB = 128;
const LINE_FEED = 10;
/** Servers send a success code for a truncated or unreadable listing, and report the error only in the reply's text. */
const ERROR_TEXT = /truncat|fail|unable|denied|incomplete|too many|out of memory|could ?n.t|can ?n.t/i;

/** Lists a connection's working directory. No path is sent, because servers would parse it as a glob or as options. */
export class DirectoryReader {
  readonly #channel: DataChannel;
  readonly #hasMlsd: boolean;
  #hasLocalTimes = false;
  /**
   * For an unreadable directory, ProFTPD sends a success code and no lines, not even `.`. So an empty response means an
   * empty directory only if the server is known to omit `.`.
   */
  #omitsDotEntry = false;

  constructor(channel: DataChannel, hasMlsd: boolean) {
    this.#channel = channel;
    this.#hasMlsd = hasMlsd;
  }

  /** True once a directory with entries was listed by LIST alone. */
  get hasLocalTimes(): boolean {
    return this.#hasLocalTimes;
  }

  async readWorkingDirectory(ftp: FTPContext): Promise<FtpListing> {
    const mlsdListing = this.#hasMlsd ? await ignoreRejectedCommand(this.#fetchListing(ftp, 'MLSD')) : undefined;
    const listing = mlsdListing ? await this.#mergeListEntries(ftp, mlsdListing) : await this.#fetchWithDotfiles(ftp);
    this.#hasLocalTimes ||= !mlsdListing && listing.entries.length > 0;
    this.#omitsDotEntry ||= listing.entries.length > 0 && !listing.hasDotEntry && !listing.errorMessage;
    if (this.#omitsDotEntry || !isEmptyResponse(listing)) return listing;
    return {
      entries: [],
      errorMessage: 'The server lists nothing for the directory, so it is empty or could not be read.',
    };
  }

  /** MLSD has exact names and times, but may list a symlink as its target or omit dotfiles. LIST supplies those. */
  async #mergeListEntries(ftp: FTPContext, mlsdListing: FtpListing): Promise<FtpListing> {
    if (ftp.closed && mlsdListing.errorMessage) return mlsdListing;
    const entriesByName = new Map(mlsdListing.entries.map((entry) => [entry.name, entry]));
    for (const entry of (await ignoreRejectedCommand(this.#fetchWithDotfiles(ftp)))?.entries ?? []) {
      const mlsdEntry = entriesByName.get(entry.name);
      const isNewLink = entry.type === 'link' && mlsdEntry?.linkText === undefined;
      if (isNewLink || (!mlsdEntry && entry.name.startsWith('.'))) entriesByName.set(entry.name, entry);
    }
    return { ...mlsdListing, entries: [...entriesByName.values()] };
  }

  async #fetchWithDotfiles(ftp: FTPContext): Promise<FtpListing> {
    const listing = await ignoreRejectedCommand(this.#fetchListing(ftp, 'LIST -a'));
    // Some servers parse -a as a path, and then reject the command or send nothing.
    return listing && !isEmptyResponse(listing) ? listing : this.#fetchListing(ftp, 'LIST');
  }

  async #fetchListing(ftp: FTPContext, command: 'MLSD' | 'LIST -a' | 'LIST'): Promise<FtpListing> {
    try {
      const { bytes, reply } = await this.#downloadListing(ftp, command);
      if (!reply)
        return { entries: [], errorMessage: `The directory's listing is longer than ${MAX_LISTING_MIB} MiB.` };
      const format = command === 'MLSD' ? command : 'LIST';
      const { entries, hasDotEntry, unparsedCount } = parseListing(bytes.toString('latin1'), format);
      const errorMessages = [
        hasErrorText(reply.message) && `The listing is incomplete: the server replied ${quoteReply(reply.message)}.`,
        unparsedCount > 0 && `${unparsedCount} of the listing's lines could not be parsed.`,
      ];
      return { entries, hasDotEntry, errorMessage: errorMessages.filter(Boolean).join(' ') || undefined };
    } catch (error) {
      if (isCommandRejection(error) && /no files found/i.test(error.message)) return { entries: [] };
      throw error;
    }
  }

  /** A server may report success for a truncated transfer. An unterminated last line is the only sign, and causes one retry. */
  async #downloadListing(ftp: FTPContext, command: string): Promise<Transfer> {
    const download = () => this.#channel.download(ftp, command, MAX_LISTING_MIB * 2 ** 20);
    const transfer = await download();
    if (!transfer.reply || transfer.bytes.length === 0 || transfer.bytes.at(-1) === LINE_FEED) return transfer;
    const retry = await download();
    return retry.bytes.length > transfer.bytes.length ? retry : transfer;
  }
}

function isEmptyResponse({ entries, hasDotEntry, errorMessage }: FtpListing): boolean {
  return entries.length === 0 && !hasDotEntry && !errorMessage;
}

function hasErrorText(replyText: string): boolean {
  // Some servers quote the directory's path, which may contain any word.
  return ERROR_TEXT.test(replyText.replace(/".*"/g, ''));
}
