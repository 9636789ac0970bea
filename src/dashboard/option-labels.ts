import { formatLabel } from './labels.js';

/** How the start form presents an option of `GET /api/options`. */
export interface OptionLabel {
  label: string;
  /** Replaces the option's description. */
  hint?: string;
  /** The display text of each choice. */
  choices?: Record<string, string>;
  placeholder?: string;
}

export interface OptionSection {
  /** Undefined for the options that are always visible. */
  title?: string;
  options: Record<string, OptionLabel>;
}

/** In display order. The last section also gets every option that is not listed here. */
export const OPTION_SECTIONS: OptionSection[] = [
  {
    options: {
      scope: {
        label: 'What to crawl',
        hint: '',
        choices: {
          folder: 'Everything under this URL',
          host: 'The whole site',
          domain: 'The site and its subdomains',
          any: 'Every site that is linked',
        },
      },
      render: {
        label: 'Run JavaScript',
        hint: '',
        choices: { auto: 'On pages that need it', always: 'On every page', never: 'Never' },
      },
      archive: { label: 'Find archived copies', hint: 'Sends broken URLs to archive.org' },
      track_content: { label: 'Track content', hint: 'A later run reports replaced pages' },
      external: { label: 'Check links to other sites', hint: '' },
    },
  },
  {
    title: 'Keep list, logs and database',
    options: {
      keep_list: { label: 'Keep list', hint: 'Paths or patterns, one per line, that are never orphans' },
      access_log: { label: 'Access logs', hint: 'A file that visitors requested is in use' },
      db_dump: { label: 'Database dumps', hint: 'MySQL or PostgreSQL. A file that it names is in use' },
    },
  },
  {
    title: 'Limits and exclusions',
    options: {
      max_urls: { label: 'Maximum URLs', hint: 'For each site', placeholder: 'No limit' },
      depth: { label: 'Maximum depth', hint: 'Clicks from the start page', placeholder: 'No limit' },
      timeout: { label: 'Timeout', hint: 'For one request' },
      exclude: { label: 'Skip URLs that match', hint: 'Regular expressions, such as /calendar/' },
      include: { label: 'Check only URLs that match', hint: 'Regular expressions, such as /docs/' },
      ignore_dirs: { label: 'Skip directories', hint: 'A name, or a path from the root' },
      ignore_types: { label: 'Skip file types', hint: 'Extensions, such as zip' },
      obey_robots: { label: 'Obey robots.txt', hint: 'By default, unless you give a list or files' },
      exclude_images: { label: 'Skip images', hint: '' },
    },
  },
  {
    title: 'Login',
    options: {
      login_url: { label: 'Login page', hint: 'The page with the form', placeholder: 'https://example.com/login' },
      login_user: { label: 'Login user', hint: 'A name or email address' },
      login_password: { label: 'Login password', hint: 'It is never saved' },
      cookies: { label: 'Cookies', hint: 'Instead of a password: a cookies.txt from your browser' },
    },
  },
  {
    title: 'More options',
    options: {
      max_age: { label: 'Reuse OK results for', hint: 'A duration, such as 7d' },
      accept: { label: 'Also count as OK', hint: 'Status codes, such as 403 or 500-599' },
      method: { label: 'Request method', hint: 'HEAD reads no titles', choices: { get: 'GET', head: 'HEAD' } },
      header: { label: 'Request headers', hint: 'As example.com=Name: value' },
      user_agent: { label: 'User agent', hint: 'How requests identify themselves' },
      insecure: { label: 'Trust any certificate of', hint: 'Host names' },
      extract: { label: 'Extra columns', hint: 'As name=selector or name=selector@attribute' },
      rewrite: { label: 'Replace URL prefixes', hint: 'The old and the new prefix, with a space between' },
      archive_api: { label: 'Other archive', hint: 'The URL of a Wayback availability API' },
      map: { label: 'Directory mappings', hint: 'As /prefix=directory, for files outside the document root' },
      max_variants: { label: 'Maximum variants of a page', hint: 'More are treated as a crawler trap' },
      page_types: { label: 'Read as pages', hint: 'Extensions, such as aspx' },
      format: { label: 'Extra output formats' },
      out_delimiter: { label: 'CSV delimiter', hint: 'A comma, a semicolon, | or tab' },
      changefreq: { label: 'Change frequency', hint: 'Of every page in sitemap.xml' },
      priority: { label: 'Priority', hint: 'For sitemap.xml, from 0 to 1' },
      suggest: { label: 'Suggest corrections', hint: 'For typos and moved pages' },
      exclude_hash_urls: { label: 'Skip links with a #fragment', hint: '' },
      refetch: { label: 'Download unchanged pages', hint: '' },
      ftp_tls: { label: 'Use TLS for FTP', hint: 'If the server offers it' },
      bom: { label: 'Mark CSV as UTF-8', hint: 'Excel needs this' },
      escape_formulas: { label: 'Escape formulas in CSV', hint: '' },
      restart: { label: 'Discard a paused run', hint: 'Otherwise it is resumed' },
    },
  },
];

/** The fields that the form has outside `OPTION_SECTIONS`, and the options that it omits. */
export const MAIN_FIELD_LABELS: Record<string, string> = {
  list: 'List',
  site: 'Site',
  files: 'Its files',
  encoding: 'Encoding',
  sheet: 'Sheets',
  url_column: 'URL columns',
  expect_column: 'Expected redirects',
  recheck: 'Re-check problems',
};

/** The API quotes a field's name wherever a message refers to it. */
export const FIELD_REFERENCE_PATTERN = /"([a-z_]+)"(: false)?/g;

const OPTION_LABELS = new Map(OPTION_SECTIONS.flatMap(({ options }) => Object.entries(options)));

/** Returns the presentation of the option with the API name `name`. */
export function getOptionLabel(name: string): OptionLabel {
  return OPTION_LABELS.get(name) ?? { label: MAIN_FIELD_LABELS[name] ?? formatLabel(name) };
}

/** Returns true if the form has a field with the API name `name`. */
export function isFormField(name: string): boolean {
  return OPTION_LABELS.has(name) || Object.hasOwn(MAIN_FIELD_LABELS, name);
}

/** Replaces the API field names in a message of the server with the labels of the form. */
export function replaceNamesWithLabels(message: string): string {
  return message
    .replace(/\badd "restart"/, 'tick "restart"')
    .replace(FIELD_REFERENCE_PATTERN, (reference, name, negation) =>
      isFormField(name) ? `“${getOptionLabel(name).label}”${negation ? ' turned off' : ''}` : reference,
    );
}
