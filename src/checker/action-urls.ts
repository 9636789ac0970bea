import { unescape as percentDecode } from 'node:querystring';

// Heuristics for URLs whose GET request has a side effect. Such a URL is skipped unless --include names it.

const LOGOUT = 'log[-_]?(?:out|off)|sign[-_]?(?:out|off)';
const LOGOUT_OR_UNSUBSCRIBE = `${LOGOUT}|unsubscribe`;
const DELETE_VERBS = 'delete|remove|destroy|trash|purge';
const CART_ACTIONS = '(?:add[-_]?to|remove[-_]?from|empty|clear)[-_]?(?:cart|basket|bag|wishlist|compare)';
const CSRF_PARAMETERS = '\\w*nonce|_?csrf\\w*|_?xsrf\\w*|authenticity_token|_token|sesskey|form_key';
const SCRIPT_EXTENSION = '\\.(?:php|aspx?|ashx|jsp|cfm|cgi|pl|do|action)';

const ACTION_PATH = new RegExp(
  `[/:](?:(?:wp-|user[-_]?)?(?:${LOGOUT_OR_UNSUBSCRIBE})|${DELETE_VERBS}|${CART_ACTIONS}|(?:cart|basket)/(?:add|change|clear|empty|update))(?:${SCRIPT_EXTENSION})?(?:[/;]|$)` +
    `|/(?:${DELETE_VERBS})[-_]?\\w+${SCRIPT_EXTENSION}$`,
  'i',
);
const ACTION_QUERY = new RegExp(
  `[?&](?:${LOGOUT_OR_UNSUBSCRIBE}|${DELETE_VERBS}|del|${CART_ACTIONS}|remove_item|${CSRF_PARAMETERS})(?:[=&]|$)` +
    `|[?&](?:action|act|do|op|cmd|task|mode|_method)=[\\w.-]*(?:${LOGOUT_OR_UNSUBSCRIBE}|${DELETE_VERBS}|${CART_ACTIONS})`,
  'i',
);
/** On these hosts and in these directories, `delete` is the subject of a page and not a command. */
const DOCUMENTATION_URL = new RegExp(
  '^(?:docs?|api|developers?|learn|manual|reference|help|support)\\.' +
    '|/(?:docs?|documentation|manual|man\\d?|ref|reference|guides?|tutorials?|howto|learn|help|faq|kb|api|sdk|cli|sql' +
    '|language|library|functions?|methods?|operators?|statements?|commands?|blog|tags?|topics?|wiki)/',
  'i',
);
/** A command on one record, as in `/blog/12/delete`. A number after `docs` is a version. */
const DELETE_BY_ID_PATH = new RegExp(`(?<!/docs?)/\\d+/(?:${DELETE_VERBS})/?$|/(?:${DELETE_VERBS})/\\d+/?$`, 'i');
/** A query that only selects a language or a version, or identifies the referrer. */
const READ_ONLY_QUERY = /^(?:[?&](?:hl|lang|language|locale|v|version|view|ref|highlight|utm_\w+)=[^&]*)*$/i;
const STATIC_FILE = /\.(?:html?|md|txt|pdf|css|js|svg|png|gif|jpe?g|webp|avif|ico)$/i;
const ACTION_KEYWORD = new RegExp(
  `(?<![a-z])(?:${LOGOUT_OR_UNSUBSCRIBE}|${DELETE_VERBS}|del|${CART_ACTIONS}|cart|basket|action(?==)|${CSRF_PARAMETERS})(?![a-z])`,
  'i',
);

const LOGOUT_OR_CART = new RegExp(
  `[/:?&=](?:wp-|user[-_]?)?(?:${LOGOUT}|abmelden|deconnexion|cerrar[-_]sesion|uitloggen|${CART_ACTIONS}|remove_item` +
    `|(?:cart|basket)/(?:add|change|clear|empty|update))(?:${SCRIPT_EXTENSION})?(?:[/;?&=]|$)`,
  'i',
);

/** Verbs that name a state change wherever they occur. */
const MUTATING_VERB = new RegExp(
  `^(?:${LOGOUT_OR_UNSUBSCRIBE}|${DELETE_VERBS}|del|erase|wipe|discard|(?:un)?publish|cancel|(?:un|dis)?approve|reject|decline|revoke` +
    '|disable|enable|(?:de|re)?activate|(?:un)?suspend|terminate|un(?:ban|block|lock|follow|like|link|assign|install' +
    '|archive|delete|trash|watch|pin|enroll?)|toggle|revert|rollback|resend|regenerate|reopen|restart|reboot|shutdown' +
    '|disconnect|dismiss|impersonate|upvote|downvote|l(?:oe|o|ö)schen|entfernen|stornieren|abmelden|supprimer|annuler' +
    '|d[eé]connexion|eliminar?|borrar|cancell?ar?|excluir|apagar|verwijder(?:en)?|uitloggen|usu[nń])$',
);
/** Verbs that are also common nouns or section names. They count only if the URL identifies a record. */
const AMBIGUOUS_VERB = new RegExp(
  '^(?:accept|archive|ban|block|clear|clone|close|complete|confirm|copy|drop|duplicate|empty|flag|flush|follow|hide' +
    '|join|kill|leave|like|lock|mark|merge|move|pause|pay|pin|promote|refund|reset|restore|resume|retry|run|send|spam' +
    '|start|stop|submit|subscribe|sync|void|vote|watch)$',
);
const COMMAND_PARAMETER = /^(?:a|action\d?|act|do|op|operation|cmd|command|task|mode|func|event|_?method)$/i;
const RECORD_ID = /^(?:\d+|(?=.*\d)[\da-f-]{8,})$/i;
const ID_PARAMETER = /[?&](?:\w*id|post|item)=/i;
const ASSET_FILE = /\.(?:md|txt|pdf|css|m?js|svg|png|gif|jpe?g|webp|avif|ico|woff2?|ttf|mp[34]|webm)$/i;
/** A longer name is the slug of an article, such as `delete-a-git-branch`. */
const MAX_COMMAND_WORDS = 3;

const UNSUBSCRIBE =
  'unsub(?:scribe)?|opt[-_]?out|abmelden|abbestellen|austragen|desinscri(?:re|ption)|desabonne(?:r|ment)|afmelden' +
  '|uitschrijven|darse[-_]de[-_]baja|disiscriviti|descadastrar';
/** These consume a token. Without a token the URL is an ordinary page. */
const REDEEM =
  'confirm(?:ation)?|verif(?:y|ication)|activat(?:e|ion)|validate|reset|magic|invit(?:e|ations?)|accept|approve' +
  '|decline|reject|cancel|rsvp|redeem|opt[-_]?in|log[-_]?in|sign[-_]?in';

const ONE_TIME_LINK_KEYWORD = new RegExp(`(?<![a-z])(?:${UNSUBSCRIBE}|${REDEEM})(?![a-z])`, 'i');
/** The keyword is a path segment, alone or with one word on each side: `/email-unsubscribe.php`, `/reset_password/`. */
const createSegmentPattern = (keywords: string) =>
  new RegExp(
    `/(?:[a-z]+[-_])?(?:${keywords})(?:[-_]?[a-z]+)?(?:\\.(?:php|aspx?|jsp|cfm|cgi|do|html?))?(?=[/;]|$)`,
    'i',
  );
const createParameterPattern = (keywords: string) =>
  new RegExp(
    `[?&](?:(?:[a-z]+[-_])?(?:${keywords})(?:[-_]?(?:token|key|code|id))?(?:[=&]|$)` +
      `|(?:a|action|act|do|op|cmd|task|mode|na|p|page)=(?:[a-z]+[-_.])?(?:${keywords}))`,
    'i',
  );
const UNSUBSCRIBE_SEGMENT = createSegmentPattern(UNSUBSCRIBE);
const UNSUBSCRIBE_PARAMETER = createParameterPattern(UNSUBSCRIBE);
const UNSUBSCRIBE_ENDPOINT = /\/unsubscribe(?:\.(?:php|aspx?|jsp))?(?:\/|$)/i;
const UNSUBSCRIBE_HOST = /^(?:unsub(?:scribe)?|opt-?out)\./;
const DOCUMENTATION_PATH = /\/(?:docs?|documentation|reference|manual|help|faq|kb|blog|wiki|tags?|topics?)\//i;
const REDEEM_SEGMENT = createSegmentPattern(REDEEM);
const REDEEM_PARAMETER = createParameterPattern(REDEEM);
const TOKEN_PARAMETER = /[?&](?:[\w-]*(?:token|key|code|hash|signature|secret)|sig|otp|t|k)=[^&]/i;
/** At least 16 characters, with a digit in a run of at least 8 that has no separator, unlike a slug. */
const OPAQUE_TOKEN = /[/=](?=[\w.~%-]{16})[\w.~%-]*?(?=[a-z]{0,7}\d)[a-z\d]{8}/i;
const RECIPIENT_PARAMETER = /[?&](?!utm_|(?:hl|lang|locale|ref)=)[^&=]+=[^&]/i;

/** Returns true if a GET of the URL probably has a side effect: a logout, a deletion or a change to a cart. */
export function isActionUrl({ hostname, pathname, search }: URL): boolean {
  if (ACTION_QUERY.test(search)) return true;
  if (!ACTION_PATH.test(pathname)) return false;
  const isDocumentation = STATIC_FILE.test(pathname) || DOCUMENTATION_URL.test(hostname + pathname);
  return !isDocumentation || DELETE_BY_ID_PATH.test(pathname) || !READ_ONLY_QUERY.test(search);
}

/** Returns true if an `--include` pattern has an action keyword as a whole word, unlike `/transactions/`. */
export function hasActionKeyword(pattern: string): boolean {
  return ACTION_KEYWORD.test(stripRegexEscapes(pattern));
}

/** Returns true for a logout or cart URL. It changes the session and redirects, so it has no content of its own. */
export function isSessionAction({ pathname, search }: URL): boolean {
  return LOGOUT_OR_CART.test(pathname + search);
}

/**
 * Returns true if a request with credentials may change state. It is stricter than `isAction`: there is no exemption
 * for documentation paths, because a false negative destroys data and a false positive is a reported gap.
 */
export function isAuthenticatedAction(url: URL): boolean {
  if (isActionUrl(url)) return true;
  const { pathname, search, searchParams } = url;
  if (ASSET_FILE.test(pathname)) return false;
  for (const [name, value] of searchParams) {
    if (COMMAND_PARAMETER.test(name) ? isCommandName(value, true) : isCommandName(name, false)) return true;
    // Front controllers take the route as a value: `?r=post/delete`.
    if (/^(?:r|route|page|view|controller)$/i.test(name) && hasCommandSegment(value, false)) return true;
  }
  return hasCommandSegment(percentDecode(pathname), ID_PARAMETER.test(search));
}

/** Returns true if an `--include` pattern contains a verb that `isAuthenticatedAction` matches. */
export function hasAuthenticatedActionKeyword(pattern: string): boolean {
  const words = splitWords(stripRegexEscapes(pattern));
  return words.some((word) => MUTATING_VERB.test(word) || AMBIGUOUS_VERB.test(word));
}

/** Returns true if a GET of `url` may unsubscribe a recipient or consume a single-use token, even with no credentials. */
export function isOneTimeLink({ hostname, pathname, search }: URL): boolean {
  const target = pathname + search;
  if (UNSUBSCRIBE_HOST.test(hostname) && target !== '/') return true;
  if (UNSUBSCRIBE_PARAMETER.test(search)) return true;
  const unsubscribeMatch = UNSUBSCRIBE_SEGMENT.exec(pathname);
  if (unsubscribeMatch) {
    const remainingPath = pathname.slice(unsubscribeMatch.index + unsubscribeMatch[0].length);
    if (RECIPIENT_PARAMETER.test(search) || OPAQUE_TOKEN.test(pathname)) return true;
    if (!DOCUMENTATION_PATH.test(pathname) && (remainingPath.length > 1 || UNSUBSCRIBE_ENDPOINT.test(pathname))) {
      return true;
    }
  }
  const redeemMatch = REDEEM_SEGMENT.exec(pathname);
  if (!redeemMatch && !REDEEM_PARAMETER.test(search)) return false;
  // A login page has opaque `state` and return URL parameters, so only a token parameter counts there.
  const isLogin = /(?:log|sign)[-_]?in/i.test(redeemMatch?.[0] ?? '');
  return (
    TOKEN_PARAMETER.test(search) || OPAQUE_TOKEN.test(pathname.slice(redeemMatch?.index ?? 0) + (isLogin ? '' : search))
  );
}

/** Returns true if an `--include` pattern contains a keyword of a one-time link. */
export function hasOneTimeLinkKeyword(pattern: string): boolean {
  const text = stripRegexEscapes(pattern);
  return ONE_TIME_LINK_KEYWORD.test(text) || /token/i.test(text);
}

/** Splits `deletePost`, `delete_post.php` or `delete-post` into lower-case words. */
function splitWords(name: string): string[] {
  const baseName = name.replace(/\.(?:php|aspx?|ashx|jsp|cfm|cgi|pl|do|action|html?|json)$/i, '');
  return (
    baseName
      .replace(/(\p{Ll})(\p{Lu})/gu, '$1 $2')
      .toLowerCase()
      .replace(/\b(log|sign)[-_ ](out|off)\b/, '$1$2')
      .match(/\p{L}+/gu) ?? []
  );
}

function isCommandName(name: string, hasRecordId: boolean): boolean {
  const words = splitWords(name);
  if (words.length > MAX_COMMAND_WORDS) return false;
  return words.some((word) => MUTATING_VERB.test(word) || (hasRecordId && AMBIGUOUS_VERB.test(word)));
}

/** Replaces escapes such as `\b` with a space, so that their letters do not join a keyword. */
function stripRegexEscapes(pattern: string): string {
  return pattern.replace(/\\[a-z]/gi, ' ');
}

function hasCommandSegment(path: string, hasIdParameter: boolean): boolean {
  const segments = path.split(/[/:;]/).filter(Boolean);
  return segments.some((segment, index) => {
    const isLast = index === segments.length - 1;
    // In `/2024/05/start-here` the numbers are a date.
    const followsId = RECORD_ID.test(segments[index - 1] ?? '') && !/\/(?:19|20)\d\d\/\d\d?\//.test(path);
    const precedesId = RECORD_ID.test(segments[index + 1] ?? '') && !/^(?:19|20)\d\d$/.test(segments[index + 1] ?? '');
    const isSingleWord = splitWords(segment).length === 1;
    return isCommandName(segment, (isLast && (followsId || hasIdParameter)) || (precedesId && isSingleWord));
  });
}
