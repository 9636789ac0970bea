import { getFieldText } from '../data/form-values.js';
import type { ListState } from '../hooks/use-list-input.js';
import { FileInput, type FormState, getTextProps, TextField } from './form-field.js';
import { Icon } from './icon.js';
import { ListPreview } from './list-preview.js';
import { ChosenFile } from './option-fields.js';
import { Notice } from './primitives.js';

/** The fields that give the list of a check: pasted text or a file, with its preview. */
export function ListFields({ form, list }: { form: FormState; list: ListState }) {
  const { source, input } = list;
  const { content } = input;
  const error = form.error?.field === 'list' ? form.error.message : undefined;
  const textProps = getTextProps(form, 'list');
  return (
    <>
      {source === 'text' ? (
        <div class="list-fields">
          <div class="field">
            <label for={textProps.id}>URLs, one per line</label>
            <textarea
              {...textProps}
              onInput={(event) => {
                textProps.onInput(event);
                list.setFile(undefined);
              }}
              required
              rows={6}
              placeholder={'example.com\nhttps://example.org/page'}
            />
          </div>
          <label class="drop-zone" for="list-file">
            <Icon name="upload" />
            <strong>Drop a spreadsheet</strong>
            <span class="muted">or choose one</span>
            <FileInput id="list-file" onFiles={([file]) => list.setFile(file)} />
          </label>
        </div>
      ) : (
        <ChosenFile
          name={content instanceof File ? content.name : `The list of run ${content.run}`}
          onRemove={() => list.setFile(undefined)}
        />
      )}
      <div id="message-list" class="list-details">
        {input.isConfirmed && content instanceof File ? (
          <ListPreview
            key={list.revision}
            file={content}
            isPasted={source === 'text'}
            options={input.options}
            submitError={error}
            onChange={list.setOptions}
          />
        ) : (
          <>
            {error && <Notice tone="broken">{error}</Notice>}
            {source === 'text' && /[,;|\t]/.test(getFieldText(form.values, 'list')) && (
              <button type="button" class="button" onClick={list.showPreview}>
                Choose columns
              </button>
            )}
          </>
        )}
      </div>
    </>
  );
}

/** The fields that give the site of a crawl and, with `hasFileSource`, the server that holds its files. */
export function SiteFields({ form, hasFileSource }: { form: FormState; hasFileSource: boolean }) {
  const hint = hasFileSource
    ? 'Finds the files that no page uses, and changes nothing'
    : 'Follows every link, as robots.txt allows';
  return (
    <>
      <TextField form={form} name="site" label="Site" hint={hint} placeholder="https://example.com/" required />
      {hasFileSource && (
        <div class="source-fields">
          <TextField
            form={form}
            name="files"
            label="Its files"
            hint="ftp://, ftps:// or sftp://. Without it, finds sitemap pages that nothing links to"
            placeholder="sftp://example.com/var/www"
          />
          <TextField form={form} name="files_user" label="User" />
          <TextField form={form} name="files_password" label="Password" hint="It is never saved" />
        </div>
      )}
    </>
  );
}
