import { useMemo, useState } from 'preact/hooks';
import type { RunTemplate } from '../data/api.js';
import type { ListInput } from '../data/create-job.js';
import type { ListOptionValues } from '../data/uploads.js';

/** Where the list of the start form comes from: typed text, a chosen file, or the run that the form repeats. */
export interface ListState {
  source: 'text' | 'file' | 'run';
  /** A new object for each chosen file, and each edit of the text. */
  input: ListInput;
  /** Changes with `input.content`. */
  revision: number;
  /** Replaces the list with `file`. Undefined returns to the text, and hides the preview. */
  setFile(file: File | undefined): void;
  setOptions(options: ListOptionValues): void;
  showPreview(): void;
}

interface ListSelection {
  source: ListState['source'];
  file?: File | undefined;
  options: ListOptionValues;
  isConfirmed: boolean;
  revision: number;
}

/** Holds the list of the start form. A list that replaces that of `template` stays in the same job. */
export function useListInput(text: string, template: RunTemplate | undefined): ListState {
  const listTemplate = template?.command === 'check' ? template : undefined;
  const [selection, setSelection] = useState<ListSelection>({
    source: listTemplate ? 'run' : 'text',
    options: { expect_column: listTemplate?.options.expect_column?.toString() },
    isConfirmed: false,
    revision: 0,
  });
  const { source, file, options, isConfirmed, revision } = selection;
  const pastedFile = useMemo(() => new File([text], 'the list'), [text]);
  const content = source === 'run' && listTemplate ? listTemplate.source : (file ?? pastedFile);
  return {
    source,
    input: { content, name: listTemplate?.target ?? file?.name, options, isConfirmed },
    revision,
    setFile: (newFile) =>
      setSelection({
        source: newFile ? 'file' : 'text',
        file: newFile,
        options: {},
        isConfirmed: newFile !== undefined,
        revision: revision + 1,
      }),
    setOptions: (newOptions) => setSelection({ ...selection, options: newOptions }),
    showPreview: () => setSelection((previous) => ({ ...previous, isConfirmed: true })),
  };
}
