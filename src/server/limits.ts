export const MIB = 1024 * 1024;

/** JSON is parsed synchronously, which blocks every other request. */
export const MAX_JSON_BYTES = 8 * MIB;
export const MAX_CSV_BYTES = 512 * MIB;
/** Limit for `POST /api/uploads`, which also takes access logs and database dumps. */
export const MAX_UPLOAD_BYTES = 4096 * MIB;
/** Limit on the time to receive one request. It allows `MAX_CSV_BYTES` at 200 kbit/s. */
export const REQUEST_TIMEOUT_MS = 6 * 60 * 60_000;
export const MAX_JOB_ROWS = 5_000_000;
export const MAX_JOB_SITES = 1000;
/** Limit for one call of /validate. */
export const MAX_VALIDATE_ROWS = 10_000;
export const MAX_IN_FLIGHT_VALIDATE_CALLS = 200;
/** Limit on the sum over all in-flight calls of /validate. */
export const MAX_IN_FLIGHT_VALIDATE_ROWS = 100_000;
