import pLimit from 'p-limit';
import { getBasename } from '../../file-sources/file-path.js';
import type { EvidenceSource } from './evidence-source.js';

/** An IndexNow key: 8 to 128 letters, digits and hyphens. */
const INDEXNOW_KEY = /^[a-z\d-]{8,128}$/i;
/** A key that a generator produced, as opposed to a word. */
const GENERATED_KEY = /^(?=.*\d)(?=.*[a-z]).{16,}$|^(?=.*\d)[\da-f]+$/i;
const MIN_KEY_BYTES = 8;
/** A byte order mark and trailing white space. */
const MAX_PADDING_BYTES = 8;
const MAX_KEY_FILE_BYTES = 128 + MAX_PADDING_BYTES;
const READ_CONCURRENCY = 4;

/**
 * Marks the IndexNow key files. One is `KEY.txt` in any directory and contains KEY; `keyLocation` also permits another
 * name. Most basenames are valid keys, so only the content identifies such a file.
 */
export const keyFiles: EvidenceSource = {
  skipIfUncertain: true,
  async collect({ source, index, usage, signal }) {
    const candidates = index.byExtension.get('txt').filter((path) => {
      const size = index.files.get(path)?.size ?? MIN_KEY_BYTES;
      return !usage.isUsed(path) && size >= MIN_KEY_BYTES && size <= MAX_KEY_FILE_BYTES;
    });
    const contents = await pLimit(READ_CONCURRENCY).map(candidates, (path) => {
      signal.throwIfAborted();
      return source.read(path, MAX_KEY_FILE_BYTES);
    });
    for (const [candidateIndex, path] of candidates.entries()) {
      const content = contents[candidateIndex];
      const stem = getBasename(path).slice(0, -'.txt'.length);
      if (!content || 'errorMessage' in content) {
        if (INDEXNOW_KEY.test(stem))
          usage.markPossiblyUsed([path], 'It could not be read, and may be an IndexNow key file.');
        continue;
      }
      const key = content.bytes.toString().trim();
      if (!INDEXNOW_KEY.test(key)) continue;
      if (key.toLowerCase() === stem.toLowerCase()) usage.markUsed(path);
      else if (GENERATED_KEY.test(key) || /indexnow|key/i.test(stem)) {
        usage.markPossiblyUsed([path], 'It contains only a key, as an IndexNow key file does.');
      }
    }
  },
};
