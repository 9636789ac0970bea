import { copyString } from '../text.js';

/** A Google tag ID, as a string literal or as the `id` parameter of a query. */
const GOOGLE_TAG = /(?<=["'`]|\bid=)(?:G-[A-Z\d]{4,16}|GTM?-[A-Z\d]{4,16}|UA-\d{4,12}-\d{1,4})(?![\w-])/g;

const SERVICES: [name: string, signature: RegExp][] = [
  ['adobe', /assets\.adobedtm\.com/],
  ['clarity', /clarity\.ms\/tag/],
  ['cloudflare', /cloudflareinsights\.com/],
  ['fathom', /usefathom\.com/],
  ['goatcounter', /gc\.zgo\.at|\.goatcounter\.com/],
  ['hotjar', /static\.hotjar\.com/],
  ['matomo', /(?:matomo|piwik)\.(?:js|php)/],
  ['plausible', /plausible\.io\/js|\/plausible\.js/],
  ['posthog', /posthog\.init/],
  ['segment', /cdn\.segment\.com/],
  ['simple-analytics', /simpleanalyticscdn\.com/],
  ['umami', /umami\.is\/script|\/umami\.js/],
  ['yandex', /mc\.yandex\.\w+\/metrika/],
];
const ANY_SERVICE = new RegExp(SERVICES.map(([, signature]) => signature.source).join('|'));

/** Returns the analytics tags that `code`, the URL or the source of a script, installs. */
export function findAnalytics(code: string): string[] {
  const services = ANY_SERVICE.test(code)
    ? SERVICES.filter(([, signature]) => signature.test(code)).map(([name]) => name)
    : [];
  return [...(code.match(GOOGLE_TAG) ?? []).map(copyString), ...services];
}
