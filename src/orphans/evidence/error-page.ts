import { isPage } from '../file-roles.js';
import type { EvidenceSource } from './evidence-source.js';

/** Marks the files that the server's 404 page refers to, and the listed pages that it may be served from. */
export const errorPage: EvidenceSource = {
  skipIfUncertain: true,
  async collect({ site, index, usage, references }) {
    const response = await site.fetchErrorPage();
    if (!response) return;
    const { url, bytes } = response;
    const sameSizePages = [...index.files.values()].filter(({ path, size }) => size === bytes.length && isPage(path));
    const paths = bytes.length > 0 ? sameSizePages.map(({ path }) => path) : [];
    usage.markPossiblyUsed(paths, "It has the size of the server's error page.");
    references.addDocument(bytes, { url, contentType: 'text/html' }, "the server's error page");
  },
};
