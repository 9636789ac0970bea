/** Reading the path, or searching the whole URL. Libraries copy `location.href` without depending on it. */
const READS_PAGE_URL =
  /\blocation\.pathname|(?:\blocation(?:\.href|\.toString\(\))|\.URL)\.(?:includes|indexOf|match|split|startsWith|endsWith)\b|\.test\((?:\w+\.)?location\b/;

/** Returns true if the script `code` may act differently on two pages that differ only in their URL. */
export function readsPageUrl(code: string): boolean {
  return READS_PAGE_URL.test(code);
}
