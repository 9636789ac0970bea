import { lookup } from 'mime-types';
import { getBasename, normalizeForComparison } from '../file-sources/file-path.js';
import { getExtension } from '../util/url.js';

/** How a file may be in use although no page refers to it. `convention` is a well-known path, such as robots.txt. */
export type FileRole = 'convention' | 'code' | 'configuration' | 'database' | 'error_page' | 'subscription';

const SCRIPT_EXTENSIONS = 'php\\d?|phtml|aspx?|as[hm]x|cshtml|jspx?|cfml?|cgi|fcgi|pl|py|rb|shtml?|stm';
/** In the order in which servers usually try them. */
const PAGE_EXTENSIONS = ['html', 'htm', 'xhtml', SCRIPT_EXTENSIONS].map(
  (extensions) => new RegExp(`^(?:${extensions})$`),
);
const LANGUAGE_TAG = /^[a-z]{2}(?:[-_][a-z]{2,4})?$/;
const INDEX_PAGE_NAME = /^(?:index|default)((?:\.[^.]+)+)$/;

/** The names, without extension, of the files by which search engines and other services verify a site's owner. */
const VERIFICATION_STEMS = [
  'google[\\da-f]{6,}|googlehostedservice',
  'yandex_[\\da-f]{8,}|zen_\\w{32,}|wmail_[\\da-f]{8,}|mailru-(?:domain|verification)\\w*',
  'y_key_\\w+|naver\\w{20,}|seznam-wmt-\\w+|pinterest-[\\da-f]{5,}',
  'baidu[-_]verify[-_][\\w-]+|bdunion|bytedanceverify|(?:mp|ww)_verify_\\w+|tiktok\\w{32}',
  '[\\w-]*(?:site|domain)[-_]?verif(?:y|ication)[\\w-]*|brave-rewards-verification|dmca-validation',
  'loaderio-[\\da-f]{32}|ms\\d{8}|nortonsw_[\\w-]+',
];

const WELL_KNOWN_PATH = new RegExp(
  [
    '(?:^|/)(?:\\.htaccess|favicon\\.ico|[^/]*sitemap[^/]*\\.xml(?:\\.gz)?|objects\\.inv|(?:element|package)-list)$',
    '(?:^|/)\\.well-known/',
    '^(?:robots|sitemap|humans|security|ads|app-ads|llms|llms-full|ai|trust|keybase|[\\da-f-]{32,})\\.txt$',
    '^(?:favicon\\.\\w+|apple-touch-icon[^/]*\\.png|apple-app-site-association|sellers\\.json)$',
    '^(?:crossdomain|clientaccesspolicy|browserconfig)\\.xml$',
    // A site that is registered with a URL prefix has its verification file in that directory.
    '(?:^|/)(?:bingsiteauth|livesearchsiteauth)\\.xml$',
    `(?:^|/)(?:${VERIFICATION_STEMS.join('|')})\\.(?:html?|txt)$`,
    '^(?:yandex_\\w+|pinterest-\\w+|[a-z\\d]{30,32}|[\\da-f-]{32,})\\.html?$',
    '^(?:ahrefs_[\\da-f]{32,}|apple-developer-[\\w-]+-association(?:\\.txt)?|zohoverify/verifyforzoho\\.html)$',
    '^(?:cname|\\.nojekyll|_redirects|_headers)$',
  ].join('|'),
);

const SERVER_CODE = new RegExp(
  `\\.(?:${SCRIPT_EXTENSIONS}|inc|ssi|phar|module|theme|install|asax?|ascx|master|svc|cs|vb|vbhtml|jspf|tag|cfc|pm|pyc|wsgi|lua|tcl|sh|` +
    'tpl|tmpl|twig|latte|erb|ejs|hbs|pug|njk|liquid|j2|jinja2?|dll|so)$|(?:^|/)(?:cgi-bin|web-inf|app_code|app_data|node_modules)/' +
    '|^(?:server|_worker)\\.[cm]?js$|^(?:netlify/)?functions/.*\\.[cm]?[jt]s$',
);
const CONFIGURATION =
  /\.(?:conf|config|cfg|cnf|ini|env|toml|ya?ml|properties|pem|key|crt|lock|mo|var|resx|sitemap|skin)$|(?:^|\/)(?:\.(?!\.\/)|(?:(?:package|composer|vercel|firebase|config|(?:app)?settings|staticwebapp)(?:[.-][^/]*)?\.json|procfile|dockerfile)$)/;
const DATABASE = /\.(?:sql|(?:sqlite3?|s?db3?)(?:-wal|-shm|-journal)?|mdb|accdb|mdf|sdf|dbf)$/;
const BACKUP_OR_OS_FILE = /(?:^|\/)(?:\.ds_store|\._[^/]*)$|\.(?:bak|old|orig|sw[op])$|~$/;
/** Version control data, which lists files without serving them; secrets; and dependencies. */
const EXCLUDED_FROM_SCAN =
  /(?:^|\/)(?:\.git|\.svn\/|\.hg|\.htpasswd|\.ssh\/|\.ftpquota|ledger\.(?:sqlite|lock)|node_modules\/)|\.(?:pem|key|crt|lock|mo|so)$/;

const ERROR_PAGE =
  /(?:^|\/)(?:(?:custom|error|err|http)?[-_]?[45]\d[\dx]|error|not[-_]?found|forbidden|maintenance|offline)(?:[-_]?page)?\.[^/]*html?$|^200\.html$|(?:^|\/)_?(?:custom_?)?error[-_]?(?:s|docs|documents|pages)?\//;
const FEED_OR_SERVICE_WORKER =
  /(?:^|\/)(?:(?:feed|rss2?|atom|podcast|appcast)\.(?:xml|json)|[^/]*\.(?:rss|atom))$|^(?:(?:.*-)?sw|service-?worker)\.js$/;

/** Returns the role that `path` implies, if any. */
export function getFileRole(path: string): FileRole | undefined {
  const normalizedPath = normalizeForComparison(path);
  if (WELL_KNOWN_PATH.test(normalizedPath)) return 'convention';
  if (isBackupOrOsFile(path)) return undefined;
  if (DATABASE.test(normalizedPath)) return 'database';
  if (SERVER_CODE.test(normalizedPath)) return 'code';
  if (CONFIGURATION.test(normalizedPath)) return 'configuration';
  if (ERROR_PAGE.test(normalizedPath)) return 'error_page';
  return FEED_OR_SERVICE_WORKER.test(normalizedPath) ? 'subscription' : undefined;
}

/** Returns true for a backup or swap file, and for macOS metadata. */
export function isBackupOrOsFile(path: string): boolean {
  return BACKUP_OR_OS_FILE.test(path.toLowerCase());
}

/** Returns true if the content of the file at `path` is no evidence that other files are used. */
export function isExcludedFromScan(path: string): boolean {
  return EXCLUDED_FROM_SCAN.test(normalizeForComparison(path));
}

/** Returns true if a server may send this file for its directory's URL: `index.html.en`, but not `index.js`. */
export function isIndexPage(path: string): boolean {
  const [, suffix] = INDEX_PAGE_NAME.exec(getBasename(path).toLowerCase()) ?? [];
  return suffix !== undefined && isNegotiableSuffix(suffix) && suffix.split('.').some(isPageExtension);
}

/** Returns true if `path` has the extension of an HTML file or a server-side script. */
export function isPage(path: string): boolean {
  return isPageExtension(getExtension(path));
}

/** Returns true if content negotiation may append `suffix` to a URL: `.en.html`, but not `.bak`. */
export function isNegotiableSuffix(suffix: string): boolean {
  const [, ...parts] = suffix.split('.');
  return parts.every(
    (part) => LANGUAGE_TAG.test(part) || isPageExtension(part) || part === 'var' || lookup(part) !== false,
  );
}

/** A comparator for the files that could serve one URL, which puts the most likely first. */
export function compareByLikelihood(leftPath: string, rightPath: string): number {
  const getRank = (path: string) =>
    (PAGE_EXTENSIONS.findIndex((pattern) => pattern.test(getExtension(path))) + 1 || 9) * 1000 + path.length;
  return getRank(leftPath) - getRank(rightPath);
}

function isPageExtension(extension: string): boolean {
  return PAGE_EXTENSIONS.some((pattern) => pattern.test(extension));
}
