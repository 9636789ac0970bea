import { useEffect, useState } from 'preact/hooks';

export interface ActionState {
  isPending: boolean;
  error?: string | undefined;
  /** Runs `action`, and stores the message of its error. */
  runAction(action: () => Promise<unknown>): void;
}

/** Tracks a request that the user starts. Its error is cleared by the next one, and when `resetKey` changes. */
export function useAction(resetKey = ''): ActionState {
  const [state, setState] = useState<Omit<ActionState, 'runAction'>>({ isPending: false });
  useEffect(() => setState(({ isPending }) => ({ isPending })), [resetKey]);
  return {
    ...state,
    runAction(action) {
      setState({ isPending: true });
      action().then(
        () => setState({ isPending: false }),
        ({ message }: Error) => setState({ isPending: false, error: message }),
      );
    },
  };
}
