import { getBasename, normalizeForComparison } from '../file-sources/file-path.js';
import type { FileIndex } from './file-index.js';
import { stripAllExtensions } from './path-segments.js';

/** A counter or a build hash, which code can produce without containing it. */
const COMPUTED_WORD = /^\d*$|^[\da-f]{8,}$/;
const WEB_IMAGE_EXTENSIONS = ['png', 'jpg', 'jpeg', 'gif', 'svg', 'webp'];

/** Collects the words and extensions that code could concatenate into file names. They may come from different files. */
export class NameFragments {
  readonly #words = new Set<string>();
  /** The extensions that code appends to names, each with the first file or URL that does so. */
  readonly #referrerByExtension = new Map<string, string>();

  addWord(word: string): void {
    this.#words.add(word);
  }

  addExtension(extension: string, referrer: string): void {
    if (!this.#referrerByExtension.has(extension)) this.#referrerByExtension.set(extension, referrer);
  }

  /** Yields each file whose name can be built from the fragments, with the referrer that may build it. */
  *findMatchingFiles({ byExtension }: FileIndex): Generator<[file: string, referrer: string]> {
    for (const [extension, referrer] of this.#referrerByExtension) {
      for (const file of byExtension.get(extension)) {
        const stem = getStem(file);
        if (this.#hasWord(stem) || stem.split(/[-_]/).every((word) => this.#hasWord(word))) yield [file, referrer];
      }
    }
    for (const file of WEB_IMAGE_EXTENSIONS.flatMap((extension) => byExtension.get(extension))) {
      const [suffix = ''] = /[-_][a-z\d]+$/.exec(getStem(file)) ?? [];
      if (this.#words.has(suffix)) yield [file, `a script that adds ${suffix} to names`];
    }
  }

  #hasWord(word: string): boolean {
    return COMPUTED_WORD.test(word) || this.#words.has(word) || this.#words.has(word.replace(/[-_]?\d+$/, ''));
  }
}

function getStem(file: string): string {
  return stripAllExtensions(getBasename(normalizeForComparison(file)));
}
