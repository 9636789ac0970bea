// The lists that are raced. Each row is [URL, whether it works], and one seed always gives one list.

const LATENCIES_MS = [30, 60, 120, 240];

export const LISTS = {
  wild: (seed) => wild(seed, 100),
  silent: (seed) => wild(seed, 5),
  wide,
  deep: (seed) => deep(seed, 100_000),
};

/**
 * A link export as it arrives: grouped by host, with a few big hosts and many small ones, some dead or strict. One host
 * in `silentInterval` accepts connections and never responds.
 */
function wild(seed, silentInterval) {
  const random = createRandom(seed);
  const ordinary = range(2000, (rank) => {
    const name = addLatencySuffix(`host${rank}`, random);
    const draw = random();
    const dead =
      (rank % silentInterval === silentInterval >> 1 && `${name}.web.bench:8082`) ||
      (draw < 0.06 && `${name}.gone.bench`) ||
      (draw < 0.08 && `${name}.web.bench:8099`);
    return range(Math.min(200, Math.ceil(2500 / (rank + 1))), (row) =>
      dead ? [`https://${dead}/page/${row}`, false] : createLiveRow(`${name}.web.bench`, row, random),
    );
  });
  const strict = range(3, (host) => range(100, (row) => [`https://strict${host}.web.bench/page/${row}`, true]));
  return [...ordinary, ...strict]
    .map((rows) => ({ rows, sortKey: random() }))
    .sort((one, other) => one.sortKey - other.sortKey)
    .flatMap(({ rows }) => rows);
}

function createLiveRow(host, row, random) {
  const draw = random();
  const [directory, , works] = [
    ['page', 0.8, true],
    ['private', 0.83, true],
    ['moved', 0.91, true],
    ['lost', 0.995, false],
    ['failing', 1, false],
  ].find(([, threshold]) => draw < threshold);
  // One row in twenty repeats another.
  return [`https://${host}/${directory}/${random() < 0.05 ? 0 : row}`, works];
}

/** A DNS query and a handshake for every row. */
function wide(seed) {
  const random = createRandom(seed);
  return range(5000, (host) => [`https://${addLatencySuffix(`host${host}`, random)}.web.bench/page/`, true]);
}

/** Many rows on a hundred hosts that respond at once: the cost of one request. */
export function deep(seed, size) {
  const random = createRandom(seed);
  return range(size, (row) => {
    const works = random() < 0.95;
    return [`https://host${row % 100}.web.bench/${works ? 'page' : 'lost'}/${row}`, works];
  });
}

/** A host for each row, over plain HTTP: a million handshakes would hide all else. */
export function hosts(size) {
  return range(size, (host) => [`http://host${host}.web.bench/page/`, true]);
}

/** The start URLs of small sites. */
export function smallSites(seed, size) {
  const random = createRandom(seed);
  return range(size, (site) => `https://${addLatencySuffix(`small${site}`, random)}.web.bench/`);
}

/** The server and the resolver read a host's latency from its name. */
function addLatencySuffix(name, random) {
  return `${name}-${String(LATENCIES_MS[Math.floor(random() * LATENCIES_MS.length)]).padStart(3, '0')}`;
}

function range(length, make) {
  return Array.from({ length }, (_, index) => make(index));
}

/** Returns a Lehmer random number generator. */
function createRandom(seed) {
  let state = (seed * 7919 + 1) % 2_147_483_647;
  return () => {
    state = (state * 48_271) % 2_147_483_647;
    return state / 2_147_483_647;
  };
}
