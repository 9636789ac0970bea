import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

/**
 * Returns the distinct licence texts of the packages in a bundle.
 *
 * @param {import('esbuild').Metafile} metafile
 * @param {string} root The working directory of the build.
 * @returns {string[]}
 */
export function readBundledLicences(metafile, root) {
  const directories = Object.keys(metafile.inputs).flatMap(
    (path) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? [],
  );
  const licences = [...new Set(directories)].map((directory) => {
    const fileName = readdirSync(join(root, directory)).find((name) => /^licen[cs]e/i.test(name));
    if (!fileName) throw new Error(`The bundled package ${directory} has no licence file.`);
    return readFileSync(join(root, directory, fileName), 'utf8');
  });
  return [...new Set(licences)];
}
