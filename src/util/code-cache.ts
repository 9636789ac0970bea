import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { basename, dirname, join } from 'node:path';
import { Script } from 'node:vm';

/**
 * Runs the CommonJS file at `path` and returns its exports. It uses the bytecode from `writeCodeCache` if that was
 * written by this version of Node with the same V8 flags, and otherwise compiles the file.
 */
export function requireWithCodeCache(path: string): unknown {
  const cachePath = getCachePath(path);
  const script = compileModule(path, existsSync(cachePath) ? readFileSync(cachePath) : undefined);
  const module = { exports: {} };
  script.runInThisContext()(module.exports, createRequire(path), module, path, dirname(path));
  return module.exports;
}

/** Compiles every function of the CommonJS file at `path`, without running it, and stores the bytecode beside it. */
export function writeCodeCache(path: string): void {
  // V8 compares only the length of the source, so a cache from another version of Node could outlive an edit.
  for (const name of readdirSync(dirname(path))) {
    if (name.startsWith(`${basename(path)}.`) && name.endsWith('.cache')) rmSync(join(dirname(path), name));
  }
  const { setFlagsFromString }: typeof import('node:v8') = createRequire(path)('node:v8');
  setFlagsFromString('--no-lazy');
  const script = compileModule(path);
  // The cache records the flags that are set when it is created.
  setFlagsFromString('--lazy');
  writeFileSync(getCachePath(path), script.createCachedData());
}

function compileModule(path: string, cachedData?: Buffer): Script {
  const source = `(function (exports, require, module, __filename, __dirname) {${readFileSync(path, 'utf8')}\n})`;
  return new Script(source, { filename: path, cachedData });
}

/** V8 checks only its own version, although bytecode is not portable between builds of that version. */
function getCachePath(path: string): string {
  return `${path}.${process.version}-${process.platform}-${process.arch}.cache`;
}
