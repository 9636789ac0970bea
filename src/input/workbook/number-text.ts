import { isDateFormat } from 'numfmt';

/** Converts the number in a cell to its text in results.csv. */
export type NumberFormatter = (value: number) => string;

const MS_PER_DAY = 86_400_000;
/** The serial number of 1970-01-01 in each date system. */
const UNIX_EPOCH_SERIAL_1900 = 25_569;
const UNIX_EPOCH_SERIAL_1904 = 24_107;
/** The serial number of 10000-01-01, the first date that Excel cannot show. */
const MAX_DATE_SERIAL = 2_958_466;
/** Excel counts a 29 February 1900, so earlier serial numbers are a day off. */
const FALSE_LEAP_DAY_SERIAL = 60;
const BUILT_IN_DURATION_ID = 46;
/** The ranges of built-in date and time formats in ECMA-376, 18.8.30, including the East Asian and Thai ones. */
const BUILT_IN_DATE_ID_RANGES = [
  [14, 22],
  [27, 36],
  [45, 47],
  [50, 58],
  [71, 81],
] as const;

/**
 * Returns the formatter for a format code or a built-in format id. Dates become ISO 8601, and a format of zeros pads
 * with leading zeros. Other formats are ignored, since they round the value or depend on the locale.
 */
export function createNumberFormatter(format: string | number, isDate1904: boolean): NumberFormatter {
  if (format === BUILT_IN_DURATION_ID || /\[(?:h+|m+|s+)\]/i.test(String(format))) return formatDuration;
  if (isDate(format)) return (serial) => formatDate(serial, isDate1904);
  const digitMask = typeof format === 'string' ? format.replace(/[\\"]/g, '') : '';
  return /^0[0 -]*0$/.test(digitMask) ? (value) => applyDigitMask(value, digitMask) : formatPlainNumber;
}

function isDate(format: string | number): boolean {
  if (typeof format === 'number') return BUILT_IN_DATE_ID_RANGES.some(([min, max]) => format >= min && format <= max);
  try {
    return isDateFormat(format);
  } catch {
    return false;
  }
}

/** Excel shows 15 significant digits, which hides binary rounding errors. */
function formatPlainNumber(value: number): string {
  return String(Number.isInteger(value) ? value : Number(value.toPrecision(15)));
}

function applyDigitMask(value: number, mask: string): string {
  if (!Number.isSafeInteger(value) || value < 0) return formatPlainNumber(value);
  const maskLength = mask.replace(/[^0]/g, '').length;
  const digits = String(value).padStart(maskLength, '0');
  let index = digits.length - maskLength;
  return digits.slice(0, index) + mask.replace(/0/g, () => digits.charAt(index++));
}

function formatDate(serial: number, isDate1904: boolean): string {
  if (serial < 0 || serial >= MAX_DATE_SERIAL) return formatPlainNumber(serial);
  if (serial < 1) return formatDuration(serial);
  const epoch = isDate1904 ? UNIX_EPOCH_SERIAL_1904 : UNIX_EPOCH_SERIAL_1900 - Number(serial < FALSE_LEAP_DAY_SERIAL);
  const timeMs = Math.round(((serial - epoch) * MS_PER_DAY) / 1000) * 1000;
  return new Date(timeMs).toISOString().replace(/(?:T00:00:00)?\.000Z$/, '');
}

function formatDuration(days: number): string {
  const seconds = Math.round((Math.abs(days) * MS_PER_DAY) / 1000);
  const parts = [Math.floor(seconds / 3600), Math.floor(seconds / 60) % 60, seconds % 60];
  return (days < 0 ? '-' : '') + parts.map((part) => String(part).padStart(2, '0')).join(':');
}
