import { useEffect, useState } from 'preact/hooks';
import type { ApiError, Job, OptionDescription, RunTemplate } from '../data/api.js';
import { createListJob, createSiteJob, readOptionValues } from '../data/create-job.js';
import { createFormError, type FormError } from '../data/form-error.js';
import { type FormValues, toFormValues } from '../data/form-values.js';
import { clearUploadIds } from '../data/uploads.js';
import { useFileDrop } from '../hooks/use-file-drop.js';
import { useListInput } from '../hooks/use-list-input.js';
import { getOptionLabel, MAIN_FIELD_LABELS } from '../option-labels.js';
import { getLiveResultsHref } from '../routing.js';
import { type FormState, focusField } from './form-field.js';
import { OptionFields } from './option-fields.js';
import { Notice } from './primitives.js';
import { ListFields, SiteFields } from './target-fields.js';

interface StartFormProps {
  /** The options of every command. */
  allOptions: OptionDescription[];
  /** The run whose input and options fill the form. */
  template?: RunTemplate | undefined;
}

const MODES = [
  { command: 'check', title: 'Check a list', submitLabel: 'Check' },
  { command: 'crawl', title: 'Crawl a site', submitLabel: 'Crawl' },
  { command: 'orphans', title: 'Find orphans', submitLabel: 'Search' },
] as const;

/** The form that starts a job and navigates to its results. Its files and text survive an error and a change of mode. */
export function StartForm({ allOptions, template }: StartFormProps) {
  const [mode, setMode] = useState(MODES.find(({ command }) => command === template?.command) ?? MODES[0]);
  const [values, setValues] = useState<FormValues>(() => (template ? toFormValues(template, allOptions) : {}));
  const [error, setError] = useState<FormError>();
  /** Empty unless the form is being submitted. */
  const [status, setStatus] = useState('');
  const list = useListInput(String(values.list ?? ''), template);
  const { command } = mode;
  const options = allOptions.filter(({ name, commands }) => commands.includes(command) && !(name in MAIN_FIELD_LABELS));
  const form: FormState = {
    values,
    error,
    setValue(name, value) {
      setValues((previous) => ({ ...previous, [name]: value }));
      // The user and password of `files` have fields of their own.
      if (error?.field && name.startsWith(error.field)) setError(undefined);
    },
  };
  useEffect(() => setError(undefined), [mode, list.revision, list.input.options]);
  const isDragging = useFileDrop((file) => {
    setMode(MODES[0]);
    list.setFile(file);
  });

  async function createJob(): Promise<Job | undefined> {
    const optionValues = await readOptionValues(values, options, setStatus);
    setStatus('Starting…');
    return command === 'check'
      ? createListJob(list.input, optionValues, setStatus)
      : createSiteJob(command, values, optionValues);
  }
  function showError(apiError: ApiError): void {
    if (apiError.message.endsWith('Upload it again.')) clearUploadIds();
    const { message, field } = createFormError(apiError, command, options);
    setError({ message, field: field && (focusField(field) || field === 'list') ? field : undefined });
  }
  function onSubmit(event: Event): void {
    event.preventDefault();
    setError(undefined);
    setStatus('Starting…');
    createJob()
      .then((job) => (job ? location.assign(getLiveResultsHref(job)) : list.showPreview()), showError)
      .finally(() => setStatus(''));
  }

  return (
    <form class={`card start-form ${isDragging ? 'dragging' : ''}`} onSubmit={onSubmit} aria-busy={status !== ''}>
      {template ? (
        <OmittedSecretsNotice template={template} />
      ) : (
        <fieldset class="modes" aria-label="What to do">
          {MODES.map((choice) => (
            <label key={choice.command}>
              <input type="radio" name="command" checked={choice === mode} onChange={() => setMode(choice)} />
              {choice.title}
            </label>
          ))}
        </fieldset>
      )}
      {command === 'check' ? (
        <ListFields form={form} list={list} />
      ) : (
        <SiteFields form={form} hasFileSource={command === 'orphans'} />
      )}
      <OptionFields form={form} options={options} />
      {error && !error.field && <Notice tone="broken">{error.message}</Notice>}
      <button type="submit" class="button primary" disabled={status !== ''}>
        {status || mode.submitLabel}
      </button>
    </form>
  );
}

function OmittedSecretsNotice({ template: { omitted } }: { template: RunTemplate }) {
  if (omitted.length === 0) return null;
  const labels = omitted.map((name) => `“${getOptionLabel(name).label}”`);
  return (
    <Notice>
      Passwords and other secrets are never saved. Enter those of {new Intl.ListFormat('en').format(labels)} again.
    </Notice>
  );
}
