import { afterEach, expect, test, vi } from 'vitest';
import { getRetryAfterMs } from '../../../src/downloader/middleware/retry.js';

afterEach(() => vi.unstubAllEnvs());

const FORMATS = ['Sat, 06 Nov 2027 08:49:SS GMT', 'Saturday, 06-Nov-27 08:49:SS GMT', 'Sat Nov  6 08:49:SS 2027'];

test.each(FORMATS.flatMap((retryFormat) => FORMATS.map((dateFormat) => [retryFormat, dateFormat])))(
  'reads Retry-After %j and Date %j as UTC',
  (retryFormat, dateFormat) => {
    vi.stubEnv('TZ', 'Asia/Tokyo');
    const headers = { 'retry-after': retryFormat.replace('SS', '37'), date: dateFormat.replace('SS', '30') };
    expect(getRetryAfterMs({ headers })).toBe(7000);
  },
);
