import { readLargeImages, readStartCertificates, readUnreadableDocuments } from '../../storage/audit-targets.js';
import { formatBytes } from '../../util/format.js';
import type { SiteRule } from '../audit-rule.js';

const MAX_IMAGE_BYTES = 1_000_000;
const MIN_CERTIFICATE_DAYS = 14;
const DAY_MS = 86_400_000;

export const largeImage: SiteRule = {
  code: 'large_image',
  severity: 'warning',
  description: 'The `Content-Length` of an image that a page or style sheet loads is over 1 MB.',
  why: 'The page loads slowly, especially on a mobile connection.',
  fix: 'Scale the image to its displayed size, and save it as WebP or AVIF.',
  subject: 'site',
  createSiteChecker: ({ db, run }) => ({
    findIssues: () =>
      readLargeImages(db, run.id, MAX_IMAGE_BYTES).map(({ url, size }) => ({
        url,
        detail: `The image has ${formatBytes(size)}.`,
      })),
  }),
};

export const certificateExpiring: SiteRule = {
  code: 'certificate_expiring',
  severity: 'error',
  description: `The start page's certificate had under ${MIN_CERTIFICATE_DAYS} days left when it was requested.`,
  why: 'Once it expires, browsers show a security warning instead of the site.',
  fix: 'Renew the certificate, and check why automatic renewal has not run.',
  subject: 'site',
  createSiteChecker: ({ db, run }) => ({
    findIssues: () =>
      readStartCertificates(db, run.id)
        .filter(({ expiresAt, checkedAt }) => expiresAt - checkedAt < MIN_CERTIFICATE_DAYS * DAY_MS)
        .map(({ url, expiresAt }) => ({
          url,
          detail: `The certificate is valid until ${new Date(expiresAt).toISOString().slice(0, 10)}.`,
        })),
  }),
};

export const unreadableDocument: SiteRule = {
  code: 'unreadable_document',
  severity: 'warning',
  description: 'A PDF, Office or OpenDocument file of the site could not be parsed.',
  why: 'Its links were not checked, and visitors may be unable to open it.',
  fix: 'Open the file, and export it again if it is damaged or needs a password.',
  subject: 'site',
  createSiteChecker: ({ db, run }) => ({ findIssues: () => readUnreadableDocuments(db, run.id) }),
};
