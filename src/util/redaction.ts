const MASK = '***';

/** Where user information may begin: after `//`, or after `http:` with however many slashes were typed. */
const AUTHORITY_START = /(\bhttps?:[/\\]*|:\/\/|(?<![^\s"'<(=,;])\/\/)/i;

/** Schemes and labels that stand before `name@host` without making a password of the name. */
const MAIL_LABEL = /^(?:.*[^a-z])?(?:mailto|e?mail|contact|from|to|b?cc|sips?|xmpp|acct|callto|skype|facetime)$/is;

/** In these schemes a name before `@` is a user name. In HTTP it may be a token. */
const FILE_SCHEME = /\b(?:sftp|ftps?|ftpes)$/i;

/** How messages show the form of a URL. */
const PLACEHOLDER = /^user:password@host:[\w/]+\W?$/;

const PORT = /^\d{1,5}(?:[/?#\\\s,;]|$)/;

/** Userinfo as the URL standard parses it, whitespace included, and the rest of the word that holds its `@`. */
const USERINFO_WITH_PASSWORD = /^[^/?#\\:]*:[^/?#\\]*@\S*/;
/** The same with an unescaped `/`, `?` or `#` in the password. What follows the colon cannot be a port. */
const MALFORMED_USERINFO = /^[^\s/?#\\:[]*:(?!\d*(?:[/?#\\\s,;.)]|$))[^\r\n@]*@\S*/;
/** A host name, with or without a port, that ends at whitespace. */
const HOST_BEFORE_WHITESPACE = /^(?:[\w-]+\.[\w.-]+|localhost)(?::\d*)?[,;.)]?\s/;
/** A URL with userinfo that is percent-encoded as the value of another URL's parameter. */
const ENCODED_PASSWORD = /(%3A%2F%2F(?:(?!%3A|%2F)[^\s&#/]){0,256}%3A)(?:(?!%2F)[^\s&#/]){1,1024}(?=%40)/gi;

/** Replaces passwords, and the values of URL parameters that hold a token, with `***`. For logs, reports and messages. */
export function maskSecrets(text: string): string {
  return maskTokens(maskPasswords(text), MASK);
}

/** Replaces the password of every URL in `input`, well formed or not, with `***`. */
export function maskPasswords(input: string): string {
  const text = input.includes('%40') ? input.replace(ENCODED_PASSWORD, `$1${MASK}`) : input;
  if (!text.includes('@')) return text;
  // The parts alternate between text and the separators that it was split at, and each is scanned once.
  return text
    .split(AUTHORITY_START)
    .map((part, index, parts) => {
      if (index % 2 === 1 || !part.includes('@')) return part;
      return index === 0 ? maskWords(part) : maskAfterScheme(part, parts[index - 2] ?? '');
    })
    .join('');
}

function maskAfterScheme(part: string, precedingText: string): string {
  const isFileServer = FILE_SCHEME.test(precedingText);
  // A password may contain whitespace. In "see http://example.com:8080 or ann@example.com" the URL ends before it.
  const host = HOST_BEFORE_WHITESPACE.exec(part)?.[0];
  const isProse = host !== undefined && (!host.includes(':') || /\p{L}\S{0,2}\s\S*$/u.test(precedingText.slice(-40)));
  const userinfoMatch =
    isProse || /^\S*@/.test(part.slice(0, part.search(/[\s:]|$/)))
      ? null
      : (USERINFO_WITH_PASSWORD.exec(part) ?? MALFORMED_USERINFO.exec(part));
  const end = userinfoMatch ? userinfoMatch[0].length : part.search(/\s|$/);
  const url = part.slice(0, end);
  if (PLACEHOLDER.test(url)) return url + maskWords(part.slice(end));
  const authority = url.slice(0, url.search(/[/?#\\]|$/));
  const atIndex = authority.lastIndexOf('@');
  const isToken =
    (!isFileServer || /%3A/i.test(authority)) && atIndex > 0 && /^[^:]+:?$/.test(authority.slice(0, atIndex));
  return (isToken ? MASK + url.slice(atIndex) : maskUserinfo(url)) + maskWords(part.slice(end));
}

function maskWords(text: string): string {
  return text.replace(/\S+/g, (word) => {
    const label = word.slice(0, word.indexOf(':') + 1);
    return MAIL_LABEL.test(label.slice(0, -1)) ? label + maskUserinfo(word.slice(label.length)) : maskUserinfo(word);
  });
}

/** Masks text that begins `user:password@host`. */
function maskUserinfo(url: string): string {
  const colon = url.indexOf(':');
  if (colon < 0 || /[/?#\\]|^\[/.test(url.slice(0, colon))) return url;
  const rest = url.slice(colon + 1);
  const atIndex = findPasswordEnd(rest);
  if (atIndex <= 0) return url;
  // `host:8080/@name` is a port and a path, whereas `user:12,34@host` can only be a password.
  if (PORT.test(rest) && /[/?#\\]/.test(rest.slice(0, atIndex))) return url;
  return url.slice(0, colon + 1) + MASK + rest.slice(atIndex);
}

/** A password may hold `@` and `/` itself, so it ends at the first `@` that a likely host follows. */
function findPasswordEnd(text: string): number {
  const beforeHost = text.search(/@(?:[^@/?#.]+\.[^@/?#]+|localhost(?::\d+)?|\[[^@/?#]+|[^@/?#:]+:\d+)(?:[/?#]|$)/);
  return beforeHost < 0 ? text.lastIndexOf('@') : beforeHost;
}

/** `name=value` in a query, a fragment or a path parameter. A value ends at `?`, so that a nested URL is matched too. */
const PARAMETER = /([?&;#])([\w.%[\]-]{1,80})=([^\s&;#?"<>\\]+)/g;
/** The same inside a URL that is percent-encoded as a parameter's value. */
const ENCODED_PARAMETER = /(%3F|%26|%23)([\w.-]{1,80})%3D((?:(?!%26|%23|%3F)[^\s&;#"<>\\])+)/gi;
const TRAILING_PUNCTUATION = /[.,:')\]]{0,4}$/;

/** Matched against a parameter name in lower case, with `_` between its words. */
const SECRET_NAME = new RegExp(
  '(?:token|secret|passw(?:or)?d|passphrase|passcode|signature|credentials?|nonce|assertion|sess(?:ion)?_?(?:id|key)' +
    '|(?:api|access|auth|app|private|secret|license|subscription)_?key|saml_?(?:request|response))(?:_?\\d+)?$' +
    '|(?:^|_)(?:key|sig|pwd?|pass|auth|authorization|bearer|jwt|otp|hmac|sid|session|ticket|[cx]srf|rlkey|resourcekey|hdn(?:ts|ea))$' +
    '|(?:^|_)(?:token|secret)_|_key_id$|accesskeyid$',
);
/** Names that hold a token only if the value is long: `code=US` is a country. */
const AMBIGUOUS_NAME = /(?:^|_)(?:code|hash|state|tk|appid|invite|verifier)$/;
const MIN_AMBIGUOUS_TOKEN_LENGTH = 12;
/** JSON Web Tokens, and the prefixed keys of GitHub, GitLab, Slack, Stripe and Google. */
const TOKEN_VALUE =
  /^(?:eyJ[\w-]+\.[\w-]+\.|(?:gh[pousr]_|github_pat_|glpat-|xox[a-z]-|[sr]k_(?:live|test)_|AIza)[\w-]{16})/;

/** Replaces with `mask` the value of each URL parameter in `text` whose name or format is that of a token. */
export function maskTokens(text: string, mask: string): string {
  if (!text.includes('=')) return text;
  const maskParameter = (parameter: string, _separator: string, name: string, value: string) => {
    if (!isToken(name, value)) return parameter;
    return parameter.slice(0, -value.length) + mask + (TRAILING_PUNCTUATION.exec(value)?.[0] ?? '');
  };
  return text.replace(PARAMETER, maskParameter).replace(ENCODED_PARAMETER, maskParameter);
}

function isToken(name: string, value: string): boolean {
  const words = name
    .replace(/%5[BD]|%5F|%2D|[.[\]-]/gi, '_')
    .replace(/([a-z])([A-Z])/g, '$1_$2')
    .replace(/_+$/, '')
    .toLowerCase();
  if (SECRET_NAME.test(words) || TOKEN_VALUE.test(value)) return true;
  return value.length >= MIN_AMBIGUOUS_TOKEN_LENGTH && AMBIGUOUS_NAME.test(words);
}

/** Builds a pattern for `character` as a literal, a percent escape (single or double), a code escape or an entity. */
function createEscapePattern(character: string, entityName: string): string {
  const code = character.charCodeAt(0);
  const hex = code.toString(16);
  return `(?:${character}|%(?:25)?${hex}|\\\\(?:u00|x)${hex}|&(?:#0*${code}|#x0*${hex}|${entityName});)`;
}

const COLON = createEscapePattern(':', 'colon');
const AT_SIGN = createEscapePattern('@', 'commat');
const SLASH = `(?:\\\\{0,3}${createEscapePattern('/', 'sol')})`;
/** `logo@2x.png` is a file name. */
const END_OF_USERINFO = `(?=${AT_SIGN}(?!\\d(?:\\.\\d+)?x\\b)[\\w[])`;
const USERNAME = `(?:(?!${SLASH}|${COLON})[^\\s?#&"<>]){0,256}`;
/** Rules out a port that ends a URL inside a query or a list. */
const NOT_A_PORT = `(?!\\d{1,5}(?:${SLASH}|[&,']|%(?:25)?(?:3f|23|26)))`;

/** The capture group is all that precedes the password. Browsers accept spaces in a password. */
const URL_PASSWORD = new RegExp(
  `((?:${COLON}${SLASH}{2}|\\bhttps?:(?:\\\\{1,2}|/)?)${USERNAME}${COLON})${NOT_A_PORT}[^\\r\\n/"<>]{1,256}${END_OF_USERINFO}`,
  'gi',
);
const SCHEME_RELATIVE_PASSWORD = new RegExp(
  `(${SLASH}{2}${USERNAME}${COLON})${NOT_A_PORT}[^\\s/"<>]{1,256}${END_OF_USERINFO}`,
  'gi',
);
const ANY_AT_SIGN = new RegExp(AT_SIGN, 'i');

/** Replaces the password of every URL in `text` with `mask`, including URLs escaped for a query, a script or HTML. */
export function maskUrlPasswords(text: string, mask = '***'): string {
  if (!ANY_AT_SIGN.test(text)) return text;
  return text.replace(URL_PASSWORD, `$1${mask}`).replace(SCHEME_RELATIVE_PASSWORD, `$1${mask}`);
}
