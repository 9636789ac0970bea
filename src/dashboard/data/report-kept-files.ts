import { mergeSlices, type ReportData } from '../../model/report-data.js';
import type { DataSource } from './data-source.js';

/** Stores the ticks of a report in the browser, under its site, so that the report of a later run has them too. */
export function createKeptFileStore({ summary, crawl }: ReportData): Pick<DataSource, 'getKeptFiles' | 'setFileKept'> {
  const storageKey = `linkledger kept files of ${summary.target}`;
  let unsavedPaths: string[] | undefined;

  function readPaths(): string[] {
    try {
      return unsavedPaths ?? JSON.parse(localStorage.getItem(storageKey) ?? '[]');
    } catch {
      return [];
    }
  }

  return {
    async getKeptFiles() {
      const paths = new Set(readPaths());
      return { paths: [...paths], rows: mergeSlices(crawl?.orphans).rows.filter(({ path }) => paths.has(path)) };
    },
    async setFileKept(path, isKept) {
      const paths = [...readPaths().filter((other) => other !== path), ...(isKept ? [path] : [])];
      try {
        localStorage.setItem(storageKey, JSON.stringify(paths));
      } catch {
        // A sandboxed preview has no storage. The ticks then last as long as the page, which is enough for a keep list.
        unsavedPaths = paths;
      }
    },
  };
}
