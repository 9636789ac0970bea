import { useEffect, useState } from 'preact/hooks';
import type { Job } from './data/api.js';

/**
 * The navigation state. It is kept in the URL fragment, so that Back, reload and copied links work, under `file:` too.
 * The keys appear in bookmarks, and must not change.
 */
export type Route = Partial<
  Record<
    | 'job'
    | 'from'
    | 'run'
    | 'since'
    | 'view'
    | 'verdict'
    | 'search'
    | 'sort'
    | 'order'
    | 'columns'
    | 'kind'
    | 'folder'
    | 'row'
    | 'url'
    | 'issue',
    string | undefined
  >
>;

/** Returns the current route, and re-renders the component when it changes. */
export function useRoute(): Route {
  const [, setHash] = useState(location.hash);
  useEffect(() => {
    const onHashChange = () => setHash(location.hash);
    addEventListener('hashchange', onHashChange);
    onHashChange();
    return () => removeEventListener('hashchange', onHashChange);
  }, []);
  return getCurrentRoute();
}

/** Returns the href of `route`, omitting empty values. */
export function getRouteHref(route: Route): string {
  const entries = Object.entries(route).filter((entry): entry is [string, string] => Boolean(entry[1]));
  return `#${new URLSearchParams(entries).toString() || 'home'}`;
}

/** Returns the href of the current route with `changes` applied. */
export function getUpdatedHref(changes: Route): string {
  return getRouteHref({ ...getCurrentRoute(), ...changes });
}

/** Returns the href of another `view` of the current run, with no filter but `parameters`. */
export function getViewHref(view: string, parameters: Route = {}): string {
  const { job, run } = getCurrentRoute();
  return getRouteHref({ job, run, view, ...parameters });
}

/** Returns the href of the tab `view`, keeping every filter. A view ignores the `kind` of another. */
export function getTabHref(view: string): string {
  const { verdict, search, sort, order, columns, kind, folder } = getCurrentRoute();
  return getViewHref(view, { verdict, search, sort, order, columns, kind, folder });
}

/** Returns the href of the current view in run `runId`. Row ids differ between runs, so the row panel is closed. */
export function getRunHref(runId: number): string {
  return getUpdatedHref({
    run: String(runId),
    since: undefined,
    row: undefined,
    url: undefined,
    issue: undefined,
    kind: undefined,
  });
}

/** Returns the href that opens the row panel for `id` or else `url`. With neither, it closes the panel. */
export function getRowHref({ id, url }: { id?: number; url?: string }): string {
  return getUpdatedHref({ row: id?.toString(), url: id === undefined ? url : undefined, issue: undefined });
}

/** Returns the href of a running job. A list is not checked in input order, so pending rows are sorted last. */
export function getLiveResultsHref({ id, run, command }: Job): string {
  return getRouteHref({
    job: id,
    run: String(run),
    view: 'results',
    sort: command === 'check' ? 'verdict' : undefined,
  });
}

function getCurrentRoute(): Route {
  const entries = [...new URLSearchParams(location.hash.slice(1))];
  return Object.fromEntries(entries.filter(([, value]) => value));
}
