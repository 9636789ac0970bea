import type { DumpRow } from '../../parsers/sql-dump/dump-parser.js';
import { copyString } from '../../parsers/text.js';

/** An entry of the media library. */
export interface Attachment {
  readonly id: number;
  /** The attached file, relative to the upload directory, or absolute in an old site. */
  file: string;
  /** The basenames of its original, its sizes and its earlier versions, which are in the directory of `file`. */
  readonly siblingNames: string[];
}

/** A value that may refer to files. */
export interface ContentValue {
  readonly text: string;
  /** True if a number in `text` may be an attachment id. */
  readonly mayHoldIds: boolean;
  /** The id of the post that the value belongs to. An attachment does not use itself. */
  readonly ownerId: number | undefined;
}

const LIBRARY_META_KEY = /^_wp_(?:attached_file|attachment_(?:metadata|backup_sizes))$/;
/** Metadata by which WordPress selects an attachment without storing its id elsewhere. */
const SELECTING_META_KEY = /^_wp_attachment_is_custom_(?:header|background)$/;
/** Metadata and options whose numbers are counts, sizes, prices or user ids. */
const NUMERIC_SETTING =
  /^(?:_edit_(?:last|lock)|_(?:regular_|sale_)?price|_stock|total_sales|wp_.*user_level|\w+_size_[wh]|posts_per_(?:page|rss)|(?:initial_)?db_version|default_(?:\w+_)?category|start_of_week|comments_per_page|comment_max_links|close_comments_days_old|thread_comments_depth|mailserver_port|rewrite_rules|cron|\w*user_roles)$/;
/** Caches of other rows and of remote data. */
const TRANSIENT_OPTION = /^_(?:site_)?transient_(?:timeout_|feed_|update_|dash_)|^_transient_dirsize_cache$/;
const CORE_TABLE =
  /(posts|postmeta|options|sitemeta|termmeta|usermeta|commentmeta|comments|term_relationships|term_taxonomy|terms|users|links)$/;
const VALUE_COLUMNS: Record<string, readonly string[]> = {
  posts: ['post_content', 'post_excerpt', 'post_content_filtered'],
  options: ['option_value'],
  comments: ['comment_content'],
  term_taxonomy: ['description'],
  // A gallery may show the attachments that have a category or tag.
  term_relationships: ['object_id'],
  links: ['link_image'],
  terms: [],
  users: [],
};
/** The lengths and array sizes of PHP's serialization, dates, times, and versions or decimals. */
const NUMERIC_NOISE = /\b[saO]:\d+:|\bb:[01];|\b\d{4}(?:-\d\d-\d\d\b|\/\d\d\/)|\b\d\d:\d\d:\d\d\b|\b\d+(?:\.\d+)+/g;
const INTEGER = /(?<![a-z\d#])[1-9]\d{0,14}(?![a-z\d])/gi;
const GALLERY_SHORTCODE = /\[(?:gallery|playlist)\b([^\]]{0,2000})/g;

/** Interprets the rows of a WordPress database, with any table prefix. */
export class WordPressDatabase {
  /** By id. The sites of a network each number their own attachments, so several may share one. */
  readonly attachmentsById = new Map<number, Attachment[]>();
  /** The directory names of the active themes, and the paths of the active plugins' main files. */
  readonly activeExtensions = new Set<string>();
  /** The values of the option `siteurl`. */
  readonly siteUrls: string[] = [];
  readonly #attachmentsByKey = new Map<string, Attachment>();
  readonly #attachmentIdsByParent = new Map<number, number[]>();

  /** Reads the media library and the settings. Every row must be added before `listContentValues` is called. */
  addRow(row: DumpRow): void {
    const kind = getTableKind(row);
    if (kind === 'postmeta') this.#addPostMetadata(row);
    else if (kind === 'options') this.#addOption(row.getColumnValue('option_name'), row, 'option_value');
    else if (kind === 'sitemeta') this.#addOption(row.getColumnValue('meta_key'), row, 'meta_value');
    else if (kind === 'posts' && row.getColumnValue('post_type') === 'attachment') {
      const parentId = Number(row.getColumnValue('post_parent'));
      const ids = this.#attachmentIdsByParent.get(parentId) ?? [];
      ids.push(Number(row.getColumnValue('id')));
      this.#attachmentIdsByParent.set(parentId, ids);
    }
  }

  /** Returns the values of `row` that may use files. These exclude the values that only describe an attachment. */
  listContentValues(row: DumpRow): ContentValue[] {
    const kind = getTableKind(row);
    if (kind === undefined) return listPluginValues(row);
    const ownerId = Number(row.getColumnValue(kind === 'posts' ? 'id' : 'post_id')) || undefined;
    const key = row.getColumnValue(kind === 'options' ? 'option_name' : 'meta_key');
    if (LIBRARY_META_KEY.test(key) || TRANSIENT_OPTION.test(key)) return [];
    if (SELECTING_META_KEY.test(key)) return [{ text: String(ownerId), mayHoldIds: true, ownerId: undefined }];
    const idColumns = NUMERIC_SETTING.test(key) ? [] : (VALUE_COLUMNS[kind] ?? ['meta_value']);
    return row.table.columns.map((column, index) => ({
      text: row.getValue(index),
      mayHoldIds: idColumns.includes(column),
      ownerId,
    }));
  }

  /** Yields each attachment that a number in `text` may identify, and those that its galleries show implicitly. */
  *findAttachments(text: string, ownerId: number | undefined): Generator<Attachment> {
    const ids = new Set(text.replace(NUMERIC_NOISE, ' ').match(INTEGER)?.map(Number));
    for (const [, attributes = ''] of text.matchAll(GALLERY_SHORTCODE)) {
      if (/\b(?:ids|include)=\W{0,3}\d/.test(attributes)) continue;
      // Without a list of ids, a gallery shows the files that were uploaded to a post.
      const parentId = Number(/\bid=\W{0,3}(\d+)/.exec(attributes)?.[1] ?? ownerId);
      for (const id of this.#attachmentIdsByParent.get(parentId) ?? []) ids.add(id);
    }
    for (const id of ids) if (id !== ownerId) yield* this.attachmentsById.get(id) ?? [];
  }

  #addPostMetadata(row: DumpRow): void {
    const metaKey = row.getColumnValue('meta_key');
    if (!LIBRARY_META_KEY.test(metaKey)) return;
    const attachment = this.#getAttachment(row.table.name, Number(row.getColumnValue('post_id')));
    const value = row.getColumnValue('meta_value');
    if (metaKey === '_wp_attached_file') attachment.file = copyString(value);
    else attachment.siblingNames.push(...listSerializedStrings(value).filter((name) => /^[^/]+\.\w+$/.test(name)));
  }

  #getAttachment(tableName: string, id: number): Attachment {
    const key = `${tableName}/${id}`;
    let attachment = this.#attachmentsByKey.get(key);
    if (attachment) return attachment;
    attachment = { id, file: '', siblingNames: [] };
    this.#attachmentsByKey.set(key, attachment);
    this.attachmentsById.set(id, [...(this.attachmentsById.get(id) ?? []), attachment]);
    return attachment;
  }

  #addOption(name: string, row: DumpRow, valueColumn: string): void {
    const getValue = () => copyString(row.getColumnValue(valueColumn));
    if (name === 'siteurl') this.siteUrls.push(getValue());
    else if (name === 'template' || name === 'stylesheet') this.activeExtensions.add(getValue());
    else if (/^active_(?:sitewide_)?plugins$/.test(name)) {
      for (const plugin of listSerializedStrings(getValue())) this.activeExtensions.add(plugin.split('/', 1)[0] ?? '');
    }
  }
}

/** Returns the name, without the prefix, of the core table that `row` is in. A plugin's table may end in such a name. */
function getTableKind({ table: { name, columns } }: DumpRow): string | undefined {
  const kind = CORE_TABLE.exec(name)?.[1];
  if (kind === undefined) return undefined;
  const coreColumn = { terms: 'term_group', users: 'user_nicename' }[kind] ?? VALUE_COLUMNS[kind]?.at(-1);
  return columns.includes(coreColumn ?? 'meta_value') ? kind : undefined;
}

/** Any column of an unknown table may hold an attachment id, except its own key. */
function listPluginValues(row: DumpRow): ContentValue[] {
  return Array.from({ length: row.valueCount }, (_, index) => ({
    text: row.getValue(index),
    mayHoldIds: row.table.columns[index] !== 'id',
    ownerId: undefined,
  }));
}

function listSerializedStrings(value: string): string[] {
  return Array.from(value.matchAll(/s:\d+:"([^"]*)";/g), ([, text = '']) => copyString(text));
}
