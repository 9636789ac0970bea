import { afterEach, expect, test, vi } from 'vitest';
import { ThreadAffinity } from '../../../src/downloader/threads/thread-affinity.js';

afterEach(() => vi.useRealTimers());

function createThreads(workerCount = 1) {
  vi.useFakeTimers({ toFake: ['performance'] });
  const createThread = (name: string) => ({ name, isReady: true, isBusy: false, isUnderused: false });
  const mainThread = createThread('main');
  const [worker = mainThread, ...otherWorkers] = Array.from({ length: workerCount }, (_, index) =>
    createThread(`worker ${index}`),
  );
  const affinity = new ThreadAffinity(mainThread);
  const selectThread = (host: string, slot = 0, bodyMode = 'head') =>
    affinity.selectThread({ url: `https://${host}/`, slot, bodyMode }, [worker, ...otherWorkers]).name;
  return { mainThread, worker, selectThread };
}

test("a host's slots are spread evenly over the workers", () => {
  const { selectThread } = createThreads(3);
  const names = [0, 1, 2, 3, 4, 5].map((slot) => selectThread('a.test', slot));
  expect(names.sort()).toEqual(['worker 0', 'worker 0', 'worker 1', 'worker 1', 'worker 2', 'worker 2']);
});

test('a new slot is assigned to the main thread only if that is idle and the worker is busy', () => {
  const { mainThread, worker, selectThread } = createThreads();
  expect(selectThread('a.test')).toBe('worker 0');
  worker.isBusy = true;
  expect(selectThread('b.test')).toBe('main');
  mainThread.isBusy = true;
  expect(selectThread('c.test')).toBe('worker 0');
});

test('a worker that is not ready gets no request', () => {
  const { worker, selectThread } = createThreads();
  expect(selectThread('a.test')).toBe('worker 0');
  worker.isReady = false;
  expect([selectThread('a.test'), selectThread('b.test')]).toEqual(['main', 'main']);
});

test('a slot with few requests stays on its thread under any load', () => {
  const { worker, selectThread } = createThreads();
  selectThread('a.test');
  worker.isBusy = true;
  expect(new Set(Array.from({ length: 20 }, () => selectThread('a.test')))).toEqual(new Set(['worker 0']));
});

test('slots with many requests migrate one at a time, and migrate back', () => {
  const { mainThread, worker, selectThread } = createThreads();
  const selectForThreeSlots = () => [0, 1, 2].map((slot) => selectThread('a.test', slot));
  for (let count = 0; count < 100; count++) selectForThreeSlots();
  worker.isBusy = true;
  expect(selectForThreeSlots()).toEqual(['main', 'worker 0', 'worker 0']);
  vi.advanceTimersByTime(1000);
  expect(selectForThreeSlots()).toEqual(['main', 'main', 'worker 0']);
  [mainThread.isBusy, worker.isBusy] = [true, false];
  vi.advanceTimersByTime(1000);
  expect(selectForThreeSlots()).toEqual(['worker 0', 'main', 'worker 0']);
});

test('pages are downloaded on the main thread until it is busy and parsing leaves a worker underused', () => {
  const { mainThread, worker, selectThread } = createThreads();
  const selectRepeatedly = (host) => Array.from({ length: 100 }, () => selectThread(host, 0, 'page')).at(-1);
  worker.isUnderused = true;
  expect(selectRepeatedly('a.test')).toBe('main');
  [mainThread.isBusy, worker.isUnderused] = [true, false];
  expect([selectRepeatedly('a.test'), selectRepeatedly('b.test')]).toEqual(['main', 'main']);
  worker.isUnderused = true;
  expect([selectRepeatedly('a.test'), selectThread('c.test', 0, 'page')]).toEqual(['worker 0', 'worker 0']);
});
