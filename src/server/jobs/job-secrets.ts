import type { JobDefinition } from './job-definition.js';
import type { RunMetadata } from './job-metadata.js';

const SECRET_OPTIONS = ['header', 'login_user', 'login_password', 'cookies'];
/** Any `@` counts as a secret, because an unescaped password can end up in any component of a URL. */
const CREDENTIALS_PATTERN = /@/;

/** Returns what job.json may store of `definition`: the whole request only if it has no secret, and never `restart`. */
export function redactDefinition({
  request,
  list,
}: JobDefinition): Pick<RunMetadata, 'request' | 'options' | 'omitted'> {
  const { restart: _, ...options } = request.options;
  const urlsByField = {
    site: request.command === 'crawl' ? request.sites : request.command === 'orphans' && request.site,
    files: request.command === 'orphans' && request.files,
    map: options.map,
  };
  const omitted = [
    ...SECRET_OPTIONS.filter((name) => options[name] !== undefined),
    ...Object.entries(urlsByField).flatMap(([field, urls]) => (CREDENTIALS_PATTERN.test(String(urls)) ? [field] : [])),
    // The query of a login URL may hold a token.
    ...(/[?#]/.test(String(options.login_url)) ? ['login_url'] : []),
    ...(list?.credentialsByUrlId?.size ? ['list'] : []),
  ];
  return {
    request: omitted.length === 0 ? { ...request, options } : undefined,
    options: Object.fromEntries(Object.entries(options).filter(([name]) => !omitted.includes(name))),
    omitted,
  };
}
