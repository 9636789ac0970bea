/** Analytics, advertising, session recording and error reporting services, with their subdomains. */
const TRACKING_DOMAINS = `
  google-analytics.com analytics.google.com googletagmanager.com googlesyndication.com googleadservices.com
  doubleclick.net connect.facebook.net analytics.tiktok.com ads-twitter.com analytics.twitter.com ads.linkedin.com
  snap.licdn.com bat.bing.com clarity.ms mc.yandex.ru hm.baidu.com hotjar.com hotjar.io fullstory.com mouseflow.com
  crazyegg.com segment.io cdn.segment.com mxpnl.com api-js.mixpanel.com api2.amplitude.com cdn.amplitude.com
  heapanalytics.com i.posthog.com plausible.io cdn.usefathom.com simpleanalyticscdn.com cloud.umami.is matomo.cloud
  cloudflareinsights.com vercel-insights.com stats.wp.com pixel.wp.com hs-analytics.net track.hubspot.com omtrdc.net
  demdex.net scorecardresearch.com quantserve.com chartbeat.net nr-data.net ingest.sentry.io ingest.us.sentry.io
  browser-intake-datadoghq.com criteo.com taboola.com outbrain.com adnxs.com amazon-adsystem.com`
  .trim()
  .split(/\s+/);
/** The collection endpoints that sites host themselves. */
const TRACKING_PATH =
  /\/(?:(?:matomo|piwik)\.(?:php|js)|[gjr]\/collect|__utm\.gif|cdn-cgi\/(?:rum|zaraz\/.*)|_vercel\/(?:speed-)?insights\/.*|b\/ss\/.*)$/;
const LONG_POLL_PATH =
  /\/(?:socket\.io|engine\.io|sockjs(?:-node)?|signalr|cometd|message-bus|long-?poll(?:ing)?)(?:\/|$)/i;

/** Returns true if a request for `url` from a page on `pageHostname` would record a visit in a site's statistics. */
export function isTrackingUrl({ hostname, pathname }: URL, pageHostname: string): boolean {
  if (TRACKING_PATH.test(pathname)) return true;
  if (hostname === 'www.facebook.com' && /^\/tr\/?$/.test(pathname)) return true;
  const isOnDomain = (name: string, domain: string) => name === domain || name.endsWith(`.${domain}`);
  // A service's own site loads its content from its domain.
  return TRACKING_DOMAINS.some((domain) => isOnDomain(hostname, domain) && !isOnDomain(pageHostname, domain));
}

/** Returns true for the endpoint of a push channel, which holds a request open until it has a message. */
export function isLongPollUrl({ pathname }: URL): boolean {
  return LONG_POLL_PATH.test(pathname) && !/\.[cm]?js$/.test(pathname);
}
