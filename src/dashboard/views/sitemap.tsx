import type { SitemapRow } from '../../model/views.js';
import { EmptyState, Notice, TruncatedText, UnfinishedState } from '../components/primitives.js';
import { Table } from '../components/table.js';
import { getUrlSelectionProps, URL_COLUMN } from '../components/url-column.js';
import type { RunViewModel } from '../data/data-source.js';
import { formatDateTime } from '../labels.js';
import { useRoute } from '../routing.js';

/** The pages of sitemap.xml. */
export function SitemapView({ run: { dataSource, summary, isRunning } }: { run: RunViewModel }) {
  const route = useRoute();
  if (isRunning) return <UnfinishedState step="The sitemap is generated" />;
  return (
    <>
      {summary?.crawl?.complete === false && <Notice>The crawl is incomplete, so the sitemap may lack pages.</Notice>}
      <Table<SitemapRow>
        name="sitemap"
        columns={[
          URL_COLUMN,
          {
            key: 'title',
            title: 'Title',
            minWidth: 120,
            grow: 2,
            renderCell: ({ title }) => <TruncatedText text={title} />,
          },
          {
            key: 'lastmod',
            title: 'Last modified',
            minWidth: 170,
            renderCell: ({ lastmod }) => lastmod && formatDateTime(lastmod),
          },
        ]}
        loadPage={dataSource.getSitemap}
        queryKey={summary?.state ?? ''}
        revision={0}
        emptyState={
          <EmptyState title="The sitemap has no pages">Only working pages that may be indexed are listed.</EmptyState>
        }
        {...getUrlSelectionProps(route)}
      />
    </>
  );
}
