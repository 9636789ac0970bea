import type { ListPreview } from '../../model/list.js';
import { formatTarget } from '../labels.js';
import { ApiError, JOBS_PATH, type Job, type OptionDescription, postJson, renameJob } from './api.js';
import {
  type FileValue,
  type FormValues,
  getFieldText,
  getSourceUrl,
  isFileOption,
  parseOptionValue,
} from './form-values.js';
import { fetchListPreview, type ListOptionValues, type UploadListener, uploadFile } from './uploads.js';

/** The list of a check, and how to read it. */
export interface ListInput {
  /** A chosen file or pasted text, which the server reads in the same way, or a run whose list to use. */
  content: File | { job: string; run: number };
  /** Identifies the job. Undefined creates a new one. */
  name: string | undefined;
  options: ListOptionValues;
  /** Whether the user has seen its preview. */
  isConfirmed: boolean;
}

const MAX_TITLE_URL_LENGTH = 60;

/** Starts a check of `list`. Returns undefined instead if an option had to be guessed and `list` is not confirmed. */
export async function createListJob(
  list: ListInput,
  options: object,
  onStatus: UploadListener,
): Promise<Job | undefined> {
  const { content, name } = list;
  if (!(content instanceof File)) {
    return postJson(JOBS_PATH, { command: 'check', source: content, options: { ...options, ...list.options } });
  }
  const upload = await uploadFile(content, onStatus);
  onStatus('Starting…');
  const preview = await fetchListPreview(upload, list.options);
  if (preview.error) throw new ApiError(preview.error, 'list');
  if (!list.isConfirmed && Object.keys(preview.options).length > 0) return undefined;
  const listOptions = Object.fromEntries(Object.entries(list.options).filter(([, value]) => value));
  const job = await postJson<Job>(JOBS_PATH, {
    command: 'check',
    name,
    upload,
    options: { ...options, ...preview.options, ...listOptions },
  });
  // The job is running, so a failure to give it a title is no reason to stay on the form.
  return name ? job : renameJob(job.id, createPastedListTitle(preview)).catch(() => job);
}

/** Names a list after its first URL, because its job has a random id. */
function createPastedListTitle({ tables: [table] }: ListPreview): string {
  const firstUrl = table?.rows[0]?.[table.columns.findIndex(({ checked }) => checked)] ?? '';
  return `Pasted: ${formatTarget(firstUrl).slice(0, MAX_TITLE_URL_LENGTH)}`;
}

/** Starts `command` on the site and file source in `values`. A crawl takes several full URLs. */
export function createSiteJob(command: 'crawl' | 'orphans', values: FormValues, options: object): Promise<Job> {
  const site = getFieldText(values, 'site');
  const target =
    command === 'crawl' ? { sites: site.split(/\s+(?=https?:\/\/)/i) } : { site, files: getSourceUrl(values) };
  return postJson(JOBS_PATH, { command, ...target, options });
}

/** Returns the API value of each of `options` whose field is not empty, after uploading its files. */
export async function readOptionValues(
  values: FormValues,
  options: readonly OptionDescription[],
  onStatus: UploadListener,
): Promise<Record<string, unknown>> {
  const optionValues: Record<string, unknown> = {};
  for (const option of options) {
    const { name, type } = option;
    const value = values[name];
    const text = getFieldText(values, name);
    if (text) optionValues[name] = parseOptionValue(text, type);
    if (!isFileOption(option) || !Array.isArray(value) || value.length === 0) continue;
    const items: string[] = [];
    for (const file of value) items.push(await readFileValue(file, option, onStatus));
    optionValues[name] = type === 'list' ? items : items[0];
  }
  return optionValues;
}

/** Returns the id of the upload, or the content of a file that the server must not store. */
async function readFileValue(file: FileValue, option: OptionDescription, onStatus: UploadListener): Promise<string> {
  if (typeof file === 'string') return file;
  try {
    return await (option.upload ? uploadFile(file, onStatus) : file.text());
  } catch (error) {
    throw new ApiError(error instanceof ApiError ? error.message : `Choose ${file.name} again.`, option.name);
  }
}
