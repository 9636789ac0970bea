import { getRowHref, type Route } from '../routing.js';
import { UrlText } from './primitives.js';

/** The first column of a table whose rows are identified by URL. */
export const URL_COLUMN = {
  key: 'url',
  title: 'URL',
  minWidth: 200,
  grow: 2,
  renderCell: ({ url }: { url: string }, rows: { url: string }[]) => <UrlText url={url} siblings={rows} />,
};

/** Returns the `Table` props that open the row panel by URL. */
export function getUrlSelectionProps(route: Route) {
  return {
    onSelect: ({ url }: { url: string }) => location.assign(getRowHref({ url })),
    isSelected: ({ url }: { url: string }) => url === route.url,
  };
}
