import { joinPath, normalizeForComparison } from '../file-sources/file-path.js';
import { decodePage } from '../parsers/encoding.js';
import { findPathReferences } from '../parsers/path-references.js';
import type { FileIndex } from './file-index.js';

// Finds references to files in server-side code, configuration and databases.

const DIRECTORY_LISTING_CALL =
  /\b(?:scandir|opendir|glob|dir|\w*DirectoryIterator|readdir(?:Sync)?|listdir|iterdir|(?:Get|Enumerate)Files|GetFolder)\s{0,9}\(|\bopendir\b|<cfdirectory/i;
const OWN_DIRECTORY_LISTING_CALL = new RegExp(
  `(?:${DIRECTORY_LISTING_CALL.source})\\s{0,9}(?:["']\\.\\/?["']|["'](?:\\.\\/)?\\*|(?:__DIR__|getcwd\\(\\)|dirname\\(__FILE__\\))\\s{0,9}(?:\\)|\\.\\s{0,9}["']\\/\\*))`,
  'i',
);
/** Server-side includes, and the tags of PHP, ASP and Caddy. */
const EMBEDDED_CODE =
  /<!--\s?#(?:include|exec|set)\b[^>]{0,2000}|<\?(?:php|=)[\s\S]*?(?:\?>|$)|<%[\s\S]*?(?:%>|$)|\{\{-?\s*(?:include|import|httpInclude)\b[^}]{0,2000}/gi;
/** A call that connects to a database server, or the setting of a framework that does. */
const DATABASE_CONNECTION =
  /\b(?:(?:mysqli?|pg)_p?connect|new\s{1,9}\\?(?:mysqli|SqlConnection))\s{0,9}\(|["'](?:mysql|pgsql):(?:host|dbname)=|\bDB_HOST\b|\b(?:mysql|postgres(?:ql)?):\/\//i;
const MAX_NAME_LENGTH = 255;

/** Returns the path references in `code`. If it lists a directory, each possible directory also gets a `/*` pattern. */
export function findCodeReferences(code: string): string[] {
  const references = findPathReferences(code);
  if (!DIRECTORY_LISTING_CALL.test(code)) return references;
  const directories = references.filter((reference) => !/[.*]/.test(reference.replace(/^[./]+/, '')));
  return [...references, ...directories.map((directory) => joinPath(directory, '*'))];
}

/** Returns true if `code` lists the directory of its own file, as `glob("*.gif")` does. */
export function listsOwnDirectory(code: string): boolean {
  return OWN_DIRECTORY_LISTING_CALL.test(code);
}

/** Returns true if `code` connects to a database server, or configures such a connection. */
export function connectsToDatabase(code: string): boolean {
  return DATABASE_CONNECTION.test(code);
}

/** Returns the parts of an HTML file that the server executes, which no response contains. */
export function extractEmbeddedCode(bytes: Buffer, contentType: string): string {
  return contentType.includes('html') ? (decodePage(bytes, contentType).match(EMBEDDED_CODE)?.join('\n') ?? '') : '';
}

/** Returns the listed basenames that occur anywhere in a database or a binary, where values have no delimiters. */
export function findListedNames(bytes: Buffer, { byExtension, byName }: FileIndex): Set<string> {
  // Removing the zero bytes turns UTF-16 into ASCII.
  const text = normalizeForComparison(bytes.toString().replaceAll('\0', '').replaceAll('%20', ' '));
  const names = new Set<string>();
  for (const { 0: suffix, index: dotIndex } of text.matchAll(/\.[a-z\d]{1,8}/g)) {
    for (let end = dotIndex + 2; end <= dotIndex + suffix.length; end++) {
      if (byExtension.get(text.slice(dotIndex + 1, end)).length === 0) continue;
      for (let start = dotIndex - 1; start >= Math.max(0, end - MAX_NAME_LENGTH) && text[start] !== '/'; start--) {
        const name = text.slice(start, end);
        if (byName.get(name).length > 0) names.add(name);
      }
    }
  }
  return names;
}
