import { isChildName, pathFromLatin1 } from '../file-path.js';

export interface ListedEntry {
  readonly name: string;
  /** `other` is a device, a pipe or a socket. */
  readonly type: 'file' | 'directory' | 'link' | 'other';
  readonly size?: number | undefined;
  readonly modifiedMs?: number | undefined;
  readonly linkText?: string | undefined;
  readonly identity?: string | undefined;
}

export interface ParsedListing {
  readonly entries: ListedEntry[];
  readonly unparsedCount: number;
  /** True if the listing has an entry for the directory itself. */
  readonly hasDotEntry: boolean;
}

const MAX_LINE_LENGTH = 10_000;
const DAY_MS = 86_400_000;
const MONTHS = ['jan', 'feb', 'mar', 'apr', 'may', 'jun', 'jul', 'aug', 'sep', 'oct', 'nov', 'dec'];
const UNIX_TYPES: Record<string, ListedEntry['type']> = { '-': 'file', d: 'directory', l: 'link' };

const FACT_PATTERNS: Record<string, RegExp> = {
  type: /(?:^|;)type=([^;]*)/i,
  size: /(?:^|;)size=(\d+)/i,
  modify: /(?:^|;)modify=(\d{14})/i,
  unique: /(?:^|;)unique=([^;]+)/i,
};

// A month is any word, since servers localize it. Owners and groups may contain spaces.
const UNIX_DATE =
  /(?:[^\d ]+ +\d\d?|\d\d?\.? +[^\d ]+|\d\d?[^\d ]+ +\d\d?[^\d ]*) +(?:\d{4}|\d\d?:\d\d)|\d{4}-\d\d-\d\d \d\d:\d\d/;
const UNIX_LINE = new RegExp(
  `^([-a-z])[-a-zA-Z]{9}[+.@]? *\\d+ +(?:[^ ]+ +){1,8}?(\\d+) +(${UNIX_DATE.source}) (.+)$`,
  's',
);
const DOS_LINE = /^(\d\d)-(\d\d)-(\d{4}|\d\d) +(\d\d?):(\d\d) ?([AP]M)? +(<DIR>|<JUNCTION>|<SYMLINKD?>|[\d,]+) +(.+)$/s;

/**
 * Parses the data of MLSD or LIST, in which `latin1` has one character for each byte. basic-ftp's parser is not used
 * because it silently drops the lines that it cannot parse.
 *
 * @param nowMs Determines the year of a LIST date that has none.
 */
export function parseListing(latin1: string, format: 'MLSD' | 'LIST', nowMs = Date.now()): ParsedListing {
  const entries: ListedEntry[] = [];
  let unparsedCount = 0;
  let hasDotEntry = false;
  const parseLine =
    format === 'MLSD' ? parseMlsdLine : (line: string) => parseUnixLine(line, nowMs) ?? parseDosLine(line);
  for (const line of latin1.split(/\r?\n/)) {
    if (/^(total \d\S*)?\s*$/i.test(line)) continue;
    const entry = line.length > MAX_LINE_LENGTH ? undefined : parseLine(line);
    hasDotEntry ||= entry?.name === '.';
    if (entry && (entry.type === 'other' || entry.name === '.' || entry.name === '..')) continue;
    if (entry && isChildName(entry.name)) entries.push(entry);
    else unparsedCount++;
  }
  return { entries, unparsedCount, hasDotEntry };
}

function parseMlsdLine(line: string): ListedEntry | undefined {
  const [, facts = '', name = ''] = /^(.*?;|[^ ]+) (.+)$/s.exec(pathFromLatin1(line)) ?? [];
  const getFact = (key: string) => FACT_PATTERNS[key]?.exec(facts)?.[1];
  const type = getFact('type');
  if (!type) return undefined;
  const link = /^OS\.unix=(?:slink|symlink)(?::(.*))?$/is.exec(type);
  if (link) return { name, type: 'link', linkText: link[1] || undefined };
  if (/^cdir$/i.test(type)) return { name: '.', type: 'directory' };
  if (/^dir$/i.test(type)) return { name, type: 'directory' };
  if (!/^file$/i.test(type)) return { name, type: 'other' };
  const [size, modified] = [getFact('size'), getFact('modify')];
  const modifiedMs = parseTimeValue(modified);
  return { name, type: 'file', size: size ? Number(size) : undefined, modifiedMs, identity: getFact('unique') };
}

/** Parses the `YYYYMMDDHHMMSS` of MLSD and MDTM (RFC 3659). */
export function parseTimeValue(digits: string | undefined): number | undefined {
  return parseUtcTime(digits?.replace(/^(\d{4})(\d\d)(\d\d)(\d\d)(\d\d)(\d\d)/, '$1-$2-$3T$4:$5:$6'));
}

function parseUnixLine(line: string, nowMs: number): ListedEntry | undefined {
  const [, typeFlag, size, date = '', nameField = ''] = UNIX_LINE.exec(line) ?? [];
  if (typeFlag === undefined) return undefined;
  const type = UNIX_TYPES[typeFlag] ?? 'other';
  if (type !== 'link') {
    return { name: pathFromLatin1(nameField), type, size: Number(size), modifiedMs: parseUnixDate(date, nowMs) };
  }
  // A link's size is the length of its target, which distinguishes the separator from an arrow inside a name.
  const expectedIndex = nameField.length - Number(size) - 4;
  const arrowIndex =
    expectedIndex > 0 && nameField.startsWith(' -> ', expectedIndex) ? expectedIndex : nameField.indexOf(' -> ');
  if (arrowIndex === -1) return { name: pathFromLatin1(nameField), type };
  return {
    name: pathFromLatin1(nameField.slice(0, arrowIndex)),
    type,
    linkText: pathFromLatin1(nameField.slice(arrowIndex + 4)),
  };
}

function parseUnixDate(date: string, nowMs: number): number | undefined {
  const [first = '', second = '', last] = date.toLowerCase().split(/ +/);
  if (last === undefined) return parseUtcTime(`${first}T${second}`);
  const [monthName, dayText] = /^\d/.test(first) ? [second, first] : [first, second];
  const [month, day] = [MONTHS.indexOf(monthName.slice(0, 3)), parseInt(dayText, 10)];
  if (month === -1) return undefined;
  const [hours, minutes] = last.split(':').map(Number);
  if (minutes === undefined) return Date.UTC(Number(last), month, day);
  // Recent files are listed without a year. The server's local time may be up to a day ahead of UTC.
  const latestMs = nowMs + DAY_MS;
  const year = new Date(latestMs).getUTCFullYear();
  const timeMs = Date.UTC(year, month, day, hours, minutes);
  return timeMs <= latestMs ? timeMs : Date.UTC(year - 1, month, day, hours, minutes);
}

function parseDosLine(line: string): ListedEntry | undefined {
  const [, month, day, year = '', hours, minutes, meridiem, sizeOrType = '', nameField] = DOS_LINE.exec(line) ?? [];
  if (nameField === undefined) return undefined;
  const name = pathFromLatin1(nameField);
  if (sizeOrType === '<DIR>') return { name, type: 'directory' };
  if (sizeOrType.startsWith('<')) return { name, type: 'link' };
  const fullYear = year.length === 4 ? year : `${Number(year) < 70 ? 20 : 19}${year}`;
  const hour = meridiem ? (Number(hours) % 12) + (meridiem === 'PM' ? 12 : 0) : Number(hours);
  const modifiedMs = parseUtcTime(`${fullYear}-${month}-${day}T${String(hour).padStart(2, '0')}:${minutes}`);
  return { name, type: 'file', size: Number(sizeOrType.replaceAll(',', '')), modifiedMs };
}

function parseUtcTime(isoTime: string | undefined): number | undefined {
  const timeMs = Date.parse(`${isoTime}Z`);
  return Number.isNaN(timeMs) ? undefined : timeMs;
}
