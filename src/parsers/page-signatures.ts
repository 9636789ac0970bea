import type { PageHead } from '../model/page.js';
import { stripWwwPrefix } from '../util/url.js';

// biome-ignore format: one language per row
const NOT_FOUND = compileAlternatives([
  '^error$|^oops|error page|page error',
  "not ?found|(?:not|n['’]t) (?:be |seem to )?(?:found|find|exist|locate)|cannot find|nothing (?:was )?(?:found|here)",
  'no longer (?:exist|available|here)|no such (?:page|file|article|product|user)|(?:missing|unknown|invalid) (?:page|url)',
  "page (?:is |has |was )?(?:been )?(?:missing|gone|removed|deleted|unavailable|(?:not|isn['’]t) available)",
  'nicht (?:mehr )?(?:gefunden|vorhanden|verfügbar)|existiert (?:leider )?nicht|nichts gefunden|fehlerseite',
  "introuvable|non trouvé|pas (?:été |être )?trouvé|n['’]existe (?:pas|plus)|ine[xs]istan?te|inesistente",
  'n(?:o|ão) (?:se |ha |foi |pode ser |puede )*(?:encontr|encuentr|existe)',
  'non (?:è stata )?trovat|non esiste',
  'niet gevonden|bestaat niet',
  'hittades inte|inte hittas?|finns inte|ikke (?:funnet|fundet)|(?:finnes|findes|fant) ikke|ei löy(?:dy|tynyt)',
  'nie (?:znaleziono|odnaleziono|istnieje|została (?:od|z)naleziona)|nenalezen|nebyla nalezena|nenájden|neexistuje',
  'nem található|nu a fost găsit|negăsit|nije pronađen',
  'не найден|не существует|не знайден|не існує|не е намерен',
  'δεν? βρέθηκε|bulunamad',
  'غير موجود|لم يتم العثور|پیدا نشد|یافت نشد|לא נמצא',
  'नहीं मिल|পাওয়া যায়নি|ไม่พบ|không tìm thấy|không tồn tại|tidak (?:dapat )?(?:ditemukan|dijumpai|ditemui)',
  '見つかりません|みつかりません|存在しません|找不到|未找到|不存在|没有?找到|无法找到|찾을 수 없|존재하지 않',
]);

const STATUS_CODE = /(?<!\d)(?:404|410)(?!\d)/;
/** The status code as a whole title segment, or next to a word for "error". In "Peugeot 404" it is part of a name. */
const STANDALONE_STATUS_CODE =
  /(?:^|[-–—|:·] |(?:err(?:or|eur|ore|o)|fehler|fout|błąd|chyba|hiba|hata|ошибка|помилка|http|page|seite)\W{0,3})(?:404|410)(?:[.!]?$| ?[|:·]| [-–—] | (?:error|page|gone)$| ?(?:エラー|错误))/iu;

const DOMAIN = '(?:[\\p{L}\\d-]{1,63}\\.){1,4}\\p{L}{2,24}';
const THIS_DOMAIN = `(?:(?:this|the) (?:premium )?(?:domain(?: name)?|web ?(?:site|page))(?: ${DOMAIN})?|${DOMAIN})`;
const STATEMENT_START = `^(?:${DOMAIN}(?: ?[-–—|:] ?| ))?`;
const STATEMENT_END = '(?:[.!]*$|[.!]+ | [-–—|] )';

/** Every phrase of `PARKED` contains one of these words. Few pages have one, and `PARKED` takes 200 ms to compile. */
const PARKED_PREFILTER =
  /for (?:sale|purchase)|parked|buy this|has expired|(?:ver|ge)kauf|(?:à|en|la|in) ven[dt]|te koop|прода[её]тся|припаркован|出售|販売中/iu;

// Each phrase must be a complete statement about the site itself, which excludes headlines about the domain trade.
// biome-ignore format: one phrase per row
const PARKED = compileAlternatives([
  `${THIS_DOMAIN} (?:is|may be|might be) (?:available )?(?:for sale|for purchase|parked(?: free.{0,40})?)`,
  'domain (?:name )?(?:is )?(?:for sale|parked)|parked domain|buy this domain|this domain(?: name)? has expired',
  `(?:diese (?:domain|website)|die domain ${DOMAIN}|${DOMAIN}) (?:steht zum verkauf|ist zu verkaufen|kann gekauft werden)`,
  `(?:ce (?:nom de domaine|domaine|site web)|${DOMAIN}) est (?:à vendre|en vente)`,
  `(?:este (?:dom[ií]nio|sitio web)|${DOMAIN}) está (?:en venta|a la venta|à venda)`,
  `(?:questo (?:dominio|sito web)|${DOMAIN}) è in vendita`,
  `(?:dit domein|deze domeinnaam|${DOMAIN}) (?:is|staat) te koop`,
  `(?:этот )?домен(?: ${DOMAIN})? (?:прода[её]тся|припаркован)`,
  '[该此]?域名(?:正在)?出售中?|このドメインは販売中です',
].map((phrase) => `${STATEMENT_START}(?:${phrase})${STATEMENT_END}`));

/** The pages on which parking and sale services offer one domain, as opposed to those services' own sites. */
// biome-ignore format: one service per row
const DOMAIN_SALE_URL = compileAlternatives([
  '(?:[\\w-]+\\.)*(?:sedoparking\\.com|parkingcrew\\.net|parklogic\\.com)/\\S',
  'forsale\\.(?:godaddy|dynadot)\\.com/\\S',
  '(?:afternic|godaddy)\\.com/forsale/',
  'hugedomains\\.com/domain_profile',
  'sedo\\.com/search/details',
  'dan\\.com/(?:[\\w-]+/)?buy-domain/',
  '(?:buydomains\\.com|domains\\.atom\\.com)/(?:lander|lpd)/',
  '(?:atom|squadhelp|brandbucket)\\.com/names?/',
  'domainmarket\\.com/buynow/',
].map((urlPattern) => `^https?://(?:www\\.)?${urlPattern}`));

// biome-ignore format: one vendor per row
const CHALLENGE_TITLE = compileAlternatives([
  '(?:just a moment|one moment, please|einen moment|nur einen moment|un instant|un momento|um momento) ?(?:\\.{3}|…)',
  'attention required! \\| cloudflare|please wait\\.{3} \\| cloudflare',
  'access denied \\| \\S+ used cloudflare to restrict access',
  'checking your browser(?: before accessing.*| - recaptcha|\\.{3}|…)?',
  'ddos-guard|vercel security checkpoint|client challenge|robot challenge screen|pardon our interruption',
  'sucuri website firewall - (?:access denied|cloudproxy.*)|radware (?:bot manager captcha|captcha page|page)',
  "making sure you['’]re not a bot!|access to this page has been denied\\.?|robot check|robot or human\\?",
  '(?:human|bot) verification|verify(?:ing)? (?:that )?you are (?:a )?human(?:\\.{3}|…)?',
].map((title) => `^(?:${title})$`));

// biome-ignore format: one language group per row
const LOGIN_PHRASES = [
  'log ?[io]n|sign ?[io]n|authenticat(?:e|ion)',
  'anmeld(?:en|ung)|einloggen|inloggen|aanmelden|logga ?in|logg ?inn|log ?ind|kirjaudu(?: sisään)?|kirjautuminen',
  'connexion|se connecter|identification|authentification|accedi|accesso|autentificare',
  'iniciar sesi[oó]n|inicio de sesi[oó]n|acceso|acceder|ingresar|entrar|iniciar sess[aã]o',
  'logowanie|zaloguj(?: si[eę])?|p[rř]ihl[aá][sš]en(?:[ií]|ie)|prijava|bejelentkez[eé]s|bel[eé]p[eé]s|giri[sş](?: yap)?|oturum a[cç]',
  'вход|войти|вхід|увійти|авторизаци[яї]|vhod|σύνδεση|تسجيل الدخول|ورود|התחברות',
  'masuk|[dđ][aă]ng nh[aậ]p|เข้าสู่ระบบ|ログイン|サインイン|登录|登入|登錄|로그인',
].join('|');

// biome-ignore format: one language group per row
const CONSENT_PHRASES = [
  'before you continue(?: to .{1,30})?|(?:cookie|privacy) (?:consent|wall|gate)|consent required|we value your privacy',
  'bevor (?:sie|du) (?:zu .{1,30} weitergeh(?:en|st)|fortf[aä]hr(?:en|st))|cookie ?(?:zustimmung|einwilligung)',
  "avant (?:de continuer|d['’]accéder à .{1,30})|antes de (?:continuar|ir a .{1,30})|prima di continuare(?: su .{1,30})?",
  'voordat je (?:verdergaat|doorgaat)(?: naar .{1,30})?|cookie ?(?:wall|muur)|dpg media privacy gate',
].join('|');

/** The titles of pages that web servers and hosting panels install. */
// biome-ignore format: one product family per row
const DEFAULT_PAGE_PHRASES = [
  'welcome to (?:nginx|openresty|tengine|centos|xampp|caddy)(?: on [\\w ]{1,30})?|caddy works|it works',
  'apache2 \\w+ default page(?:: it works)?|apache http server test page(?: powered by .{1,30})?',
  '(?:http server )?test page for the (?:\\w+ )?http server(?: on .{1,40})?|http server test page(?: powered by.{1,30})?',
  'iis windows(?: server)?|iis\\d(?:\\.\\d)?|microsoft internet information services [\\d.]+|apache tomcat/[\\d.]+',
  "(?:web server['’]s|domain|plesk) default page|default (?:web ?site page|parallels plesk(?: panel)? page)",
  'microsoft azure app service - welcome|site not configured|future home of something quite cool',
].join('|');

// biome-ignore format: one language group per row
const SUSPENSION_PHRASES = [
  '(?:(?:this|your) )?(?:hosting )?(?:account|web ?site|site|domain|hosting|service) (?:has been |is )?(?:temporarily )?(?:suspended|deactivated|expired)',
  'suspended (?:account|domain|web ?site)',
  '(?:diese )?(?:account|konto|domain|webseite|website) (?:ist |wurde )?(?:vorübergehend )?(?:gesperrt|deaktiviert)',
  '(?:compte|site) suspendu|(?:cuenta|sitio(?: web)?) suspendid[ao]|(?:conta|site) suspens[ao]|(?:account|sito) sospeso',
  '(?:аккаунт|сайт|хостинг) (?:заблокирован|приостановлен)|hesap askıya alındı',
].join('|');

const LOGIN_TITLE_PHRASES = `(?:please |bitte |user |member |customer )?(?:${LOGIN_PHRASES})(?: (?:required|page|erforderlich|requise))?`;
const LOGIN_TITLE = compileTitlePattern(LOGIN_TITLE_PHRASES);
const CONSENT_TITLE = compileTitlePattern(CONSENT_PHRASES);
const DEFAULT_PAGE_TITLE = new RegExp(`^(?:${DEFAULT_PAGE_PHRASES})[.!]?$`, 'iu');
const SUSPENSION_TITLE = new RegExp(`^(?:${SUSPENSION_PHRASES})[.!]?$`, 'iu');
const INTERSTITIAL_TITLE = compileTitlePattern(
  [LOGIN_TITLE_PHRASES, CONSENT_PHRASES, DEFAULT_PAGE_PHRASES, SUSPENSION_PHRASES].join('|'),
);
const LOGIN_NAME = new RegExp(`^(?:${LOGIN_PHRASES.replaceAll(/ \??/g, '[-_ ]?')})$`, 'iu');

/** Returns true if a title or heading suggests a missing page. It prefers false positives, which callers verify. */
export function matchesNotFoundPattern(text: string): boolean {
  return STATUS_CODE.test(text) || NOT_FOUND.test(text);
}

/** Like `matchesNotFoundPattern`, but false if the only match is a number that may be part of a name. */
export function matchesNotFoundPhrase(text: string): boolean {
  return NOT_FOUND.test(text) || STANDALONE_STATUS_CODE.test(text);
}

/** Returns true if a page states that its own domain is parked or for sale, or `finalUrl` is a domain's sale page. */
export function isParkedPage(head: PageHead, finalUrl: string): boolean {
  return (
    DOMAIN_SALE_URL.test(finalUrl) ||
    isOwnDomainOffered(head.title, finalUrl) ||
    isOwnDomainOffered(head.heading, finalUrl)
  );
}

/** Returns true if `title` is that of a bot challenge, served instead of the requested page. */
export function isChallengeTitle(title: string): boolean {
  return CHALLENGE_TITLE.test(title);
}

function isOwnDomainOffered(text: string, url: string): boolean {
  if (!PARKED_PREFILTER.test(text) || !PARKED.test(text)) return false;
  const parsedUrl = URL.parse(url);
  const [statement = ''] = PARKED.exec(text) ?? [];
  const statedDomain = new RegExp(DOMAIN, 'u').exec(statement)?.[0];
  // An article may state that some other domain is for sale, and a glossary may have an entry "Parked domain".
  if (statedDomain === undefined) return !/^(?:domain|parked)/i.test(statement) || parsedUrl?.pathname === '/';
  return `.${parsedUrl?.hostname}`.endsWith(`.${URL.parse(`http://${stripWwwPrefix(statedDomain)}`)?.hostname}`);
}

function compileAlternatives(patterns: string[]): RegExp {
  return new RegExp(patterns.join('|'), 'iu');
}

/** Returns true if `title`, or one of its segments as in "Log in | Shop", is a login phrase. */
export function matchesLoginTitle(title: string): boolean {
  return LOGIN_TITLE.test(title);
}

/** Returns true if a decoded path `segment`, without its extension, is a login phrase. */
export function matchesLoginName(segment: string): boolean {
  return LOGIN_NAME.test(segment);
}

/** Returns true if `title`, or one of its segments, is that of a cookie consent page. */
export function matchesConsentTitle(title: string): boolean {
  return CONSENT_TITLE.test(title);
}

/** Returns true if `title` is that of the default page of a web server or hosting panel. */
export function matchesDefaultPageTitle(title: string): boolean {
  return DEFAULT_PAGE_TITLE.test(title);
}

/** Returns true if `title` is that of a hosting provider's suspension notice. */
export function matchesSuspensionTitle(title: string): boolean {
  return SUSPENSION_TITLE.test(title);
}

/** Returns true if the title or heading suggests a login, consent or placeholder page, which the body must then confirm. */
export function hasInterstitialTitle({ title, heading }: PageHead): boolean {
  return INTERSTITIAL_TITLE.test(title) || (heading !== '' && heading !== title && INTERSTITIAL_TITLE.test(heading));
}

function compileTitlePattern(phrases: string): RegExp {
  return new RegExp(`(?:^| [-–—|·›»] |: )(?:${phrases})[.!]?(?:$| [-–—|·‹«] |: )`, 'iu');
}
