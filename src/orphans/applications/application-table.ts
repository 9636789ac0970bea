/**
 * The layout of a database-driven web application. Paths are relative to the installation's root, in lower case.
 * To recognize another application, add an entry to `APPLICATIONS`.
 */
export interface Application {
  readonly name: string;
  /** An installation has at least one of these files. */
  readonly markers: readonly string[];
  /** Matches the directory or the file name of each file that is distributed with the application. */
  readonly corePath: RegExp;
  /** Matches the directory of each theme and plugin, and the configuration. Such code may name the site's files. */
  readonly extensionPath: RegExp;
  /** Matches the extension directories that the database lists when they are active, and captures their name. */
  readonly activatablePath?: RegExp;
  readonly uploadDirectory: string;
  /** Matches the uploads that the database accounts for, so that one which it does not use is an orphan. */
  readonly uploadPath: RegExp;
  /** Matches the other files that the application or its plugins write, and may read without any record. */
  readonly dataPath: RegExp;
  /** True if uploads are stored in a directory of the editor's choice, which a gallery may then show whole. */
  readonly hasNamedDirectories?: true;
  /** Removing each match from the path of an upload gives a key that an original and its derivatives share. */
  readonly derivativeMarkers: readonly RegExp[];
  /** A complete dump has these tables, with a common prefix. */
  readonly tables: readonly string[];
  /** Matches the path and query of an API, login or administration URL, which hides no public content. */
  readonly infrastructureUrl: RegExp;
  /** Matches the path and query of the generated views of a page, which are unbounded in number. */
  readonly generatedViewUrl?: RegExp;
}

const PROJECT_FILES = '(?:readme|license|licence|copying|changelog|install|upgrade)(?:\\.[a-z]+)*$';

/** Matches a path that starts with one of `directories`, or that is one of `files`. Each is a regular expression. */
function createPathPattern(directories: string, files: string): RegExp {
  return new RegExp(`^(?:(?:${directories})(?:/|$)|(?:${files})$)`);
}

export const WORDPRESS: Application = {
  name: 'WordPress',
  markers: ['wp-settings.php', 'wp-content/index.php', 'wp-content/themes/index.php'],
  corePath: createPathPattern(
    'wp-admin|wp-includes|wp-content/languages',
    '(?:wp-content/(?:themes/|plugins/)?)?index\\.php|xmlrpc\\.php|readme\\.html|license\\.txt|wp-(?:activate|blog-header|' +
      'comments-post|config-sample|cron|links-opml|load|login|mail|settings|signup|trackback)\\.php',
  ),
  extensionPath: createPathPattern(
    '(?:\\.\\./)?(?:wp-content|app|content)/(?:mu-plugins|(?:themes|plugins)/[^/]+)',
    'wp-config\\.php|wp-content/[^/]+\\.php',
  ),
  activatablePath: /\/(?:themes|plugins)\/([^/]+)\/?$/,
  uploadDirectory: 'wp-content/uploads',
  uploadPath: /^wp-content\/uploads\/(?:sites\/\d+\/)?(?:\d{4}\/\d\d\/)?[^/]+$/,
  dataPath: /^wp-content\/[^/]+\//,
  derivativeMarkers: [
    /(?:\.(?:jpe?g|png|gif|webp|avif|heic|tiff?|bmp|pdf))+$/,
    /(?:-\d+x\d+|-scaled|-rotated|-e\d{13}|-(?:jpe?g|png|pdf)|@\dx)+$/,
  ],
  tables: ['posts', 'postmeta', 'options', 'termmeta', 'usermeta', 'comments'],
  infrastructureUrl:
    /\/(?:wp-json|wp-admin(?!\/admin-ajax\.php\?))(?:[/?]|$)|\/(?:xmlrpc|wp-(?:login|signup|cron))\.php|[?&]rest_route=/,
};

const DRUPAL: Application = {
  name: 'Drupal',
  markers: ['core/lib/drupal.php', 'misc/drupal.js'],
  corePath: createPathPattern(
    'core|vendor|includes|misc|scripts',
    `(?:index|autoload|update|cron|install|authorize|xmlrpc)\\.php|${PROJECT_FILES}|sites/(?:default/default|example)\\.[^/]+`,
  ),
  extensionPath: createPathPattern(
    '(?:sites/[^/]+/)?(?:modules|themes|profiles|libraries)',
    'sites/[^/]+/[^/]+\\.(?:php|yml)',
  ),
  uploadDirectory: 'sites/default/files',
  uploadPath:
    /^sites\/default\/files\/(?!(?:css|js|php|config_[^/]*|translations|languages|ctools|color|xmlsitemap|advagg_\w+|media-icons|private)\/)/,
  dataPath: /^sites\/[^/]+\//,
  hasNamedDirectories: true,
  derivativeMarkers: [/(?<=\/files\/)styles\/[^/]+\/public\//, /(?<=\.\w{3,4})\.(?:webp|avif|jpe?g|png)$/],
  tables: ['file_managed', 'file_usage', 'node'],
  infrastructureUrl:
    /\/(?:user\/(?:login|register|password)|filter\/tips|media\/oembed)\/?(?:\?|$)|\/(?:node\/add|comment\/reply)(?:[/?]|$)/,
};

const JOOMLA: Application = {
  name: 'Joomla',
  markers: ['administrator/manifests/files/joomla.xml'],
  corePath: createPathPattern(
    'administrator|api|bin|cli|includes|language|layouts|libraries',
    `index\\.php|htaccess\\.txt|web\\.config\\.txt|robots\\.txt\\.dist|${PROJECT_FILES}`,
  ),
  extensionPath: createPathPattern('components|modules|plugins|templates|media', 'configuration\\.php'),
  uploadDirectory: 'images',
  uploadPath: /^images\//,
  dataPath: /^(?:cache|logs|tmp)\//,
  hasNamedDirectories: true,
  derivativeMarkers: [/(?<=\/)thumbs\//, /(?:_\d+x\d+)?\.(?:jpe?g|png|gif|webp|avif)$/],
  tables: ['content', 'modules', 'menu', 'extensions', 'categories'],
  infrastructureUrl:
    /\/administrator\/(?:index\.php|$)|\/component\/(?:users|mailto)\/|[?&]option=com_(?:users|mailto)\b/,
};

const MEDIAWIKI: Application = {
  name: 'MediaWiki',
  markers: ['img_auth.php'],
  corePath: createPathPattern(
    'includes|languages|maintenance|mw-config|resources|vendor|docs|tests|extensions(?:-core)?',
    '(?:index|api|autoload|img_auth|load|opensearch_desc|rest|thumb|thumb_handler)\\.php|composer\\.[^/]+|' +
      `credits|faq|history|security|release-notes-[\\d.]+|code_of_conduct\\.md|(?:images/)?${PROJECT_FILES}`,
  ),
  extensionPath: createPathPattern('skins', 'localsettings\\.php'),
  uploadDirectory: 'images',
  uploadPath: /^images\/(?:thumb\/)?[\da-f]\/[\da-f]{2}\//,
  dataPath: /^(?:images|cache)\//,
  derivativeMarkers: [/(?<=^images\/)thumb\//, /(?<=^images\/[\da-f]\/[\da-f]{2}\/[^/]+)\/.*/],
  tables: ['page', 'image', 'oldimage', 'imagelinks'],
  infrastructureUrl: /\/api\.php\?action=rsd|\/opensearch_desc\.php|[/=]Special(?::|%3A)(?:UserLogin|CreateAccount)/,
  generatedViewUrl:
    /(?:\/index\.php|\/wiki)\/Special:|\/index\.php\?(?:.*&)?title=(?:Special(?::|%3A)|.*&(?:action=(?:edit|history|info)|oldid=|diff=|printable=))/,
};

export const APPLICATIONS: readonly Application[] = [WORDPRESS, DRUPAL, JOOMLA, MEDIAWIKI];

/** Returns true if `url` is an application's API, login or administration URL. Not reading it leaves no coverage gap. */
export function isInfrastructureUrl({ pathname, search }: URL): boolean {
  return APPLICATIONS.some(({ infrastructureUrl }) => infrastructureUrl.test(pathname + search));
}

/** Returns true if `url` is a generated view, such as the history or the edit form of a wiki page. */
export function isGeneratedViewUrl({ pathname, search }: URL): boolean {
  return APPLICATIONS.some(({ generatedViewUrl }) => generatedViewUrl?.test(pathname + search));
}
