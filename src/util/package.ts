import { createRequire } from 'node:module';

/** Returns the URL of `path`, which is relative to the root of this package. */
export function resolvePackageFile(path: string): URL {
  return new URL(`../../${path}`, import.meta.url);
}

export const VERSION: string = createRequire(import.meta.url)('../../package.json').version;
