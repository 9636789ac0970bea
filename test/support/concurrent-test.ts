import { AsyncLocalStorage } from 'node:async_hooks';
import { onTestFinished, type TestContext, test } from 'vitest';

const currentTest = new AsyncLocalStorage<TestContext>();

/** Defines a test that mostly waits for real retry delays, and so runs concurrently with the others of its file. */
export function testConcurrently(title: string, run: () => Promise<void>, timeoutMs?: number): void {
  test.concurrent(title, (context) => currentTest.run(context, run), timeoutMs);
}

/** vitest's own hook cannot tell which of several concurrent tests calls it. */
export function afterTest(cleanUp: () => void): void {
  (currentTest.getStore()?.onTestFinished ?? onTestFinished)(cleanUp);
}
