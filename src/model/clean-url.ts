import { splitFragment } from './fragment.js';
import { isPermanentRedirect, type Result } from './result.js';

/** Parameters that identify a campaign, a click or a recipient. `ref` and `source` are absent: they often select content. */
const TRACKING_PARAMETER =
  /^(?:(?:utm|mtm|hsa)_\w+|pk_(?:campaign|kwd|keyword|source|medium|content|cid)|(?:g|d|fb|y|tt|tw)clid|msclkid|[gw]braid|gclsrc|gad_(?:source|campaignid)|srsltid|_g[al]|mc_[ce]id|_hs(?:enc|mi)|__hs(?:tc|sc|fp)|mkt_tok|igsh(?:id)?|li_fat_id|s_kwcid|vero_(?:id|conv)|oly_(?:anon|enc)_id)(?:=|$)/i;
/** `sid` and `session_id` also name stories and conference sessions, so they count only with a long random value. */
const SESSION_PARAMETER =
  /^(?:(?:jsessionid|phpsessid|aspsessionid\w*|asp\.net_sessionid|cfid|cftoken|oscsid|zenid|sessid|sessionid)=|(?:sid|session_id)=[\da-z-]{20,}$)/i;
/** The session ids that Java servlets and ASP.NET put in the path. */
const SESSION_PATH_PART = /;jsessionid=[^/;]*|\/\(S\([\da-z]{24}\)\)(?=\/)/gi;

/**
 * Returns the URL to store for an `ok` result, or else an empty string: the URL that permanent redirects lead to,
 * without tracking and session parameters.
 *
 * @param inputFragment The fragment of the input URL, with its `#`. That of a permanent redirect replaces it.
 */
export function getCleanUrl(
  { verdict, finalUrl, redirects }: Pick<Result, 'verdict' | 'finalUrl' | 'redirects'>,
  inputFragment: string,
): string {
  if (verdict !== 'ok') return '';
  const firstTemporaryRedirect = redirects.find((redirect) => !isPermanentRedirect(redirect));
  const [url, fragment] = splitFragment(firstTemporaryRedirect?.url ?? finalUrl);
  return removeTrackingParameters(url) + (fragment || inputFragment);
}

/** Works on the text of `url`, because URLSearchParams would re-encode the parameters that remain. */
function removeTrackingParameters(url: string): string {
  if (!/[?;(]/.test(url)) return url;
  const queryIndex = url.indexOf('?');
  const resource = (queryIndex < 0 ? url : url.slice(0, queryIndex)).replace(SESSION_PATH_PART, '');
  if (queryIndex < 0) return resource;
  const parameters = url
    .slice(queryIndex + 1)
    .split('&')
    .filter((parameter) => !TRACKING_PARAMETER.test(parameter) && !SESSION_PARAMETER.test(parameter));
  return parameters.length > 0 ? `${resource}?${parameters.join('&')}` : resource;
}
