import type { OptionDescription } from '../data/api.js';
import { type FileValue, isFileOption } from '../data/form-values.js';
import { getUploadName } from '../data/uploads.js';
import { formatLabel } from '../labels.js';
import { getOptionLabel, isFormField, OPTION_SECTIONS, replaceNamesWithLabels } from '../option-labels.js';
import {
  Field,
  FieldMessage,
  FileInput,
  type FormState,
  getControlProps,
  getTextProps,
  TextField,
} from './form-field.js';
import { Icon } from './icon.js';

interface OptionProps {
  form: FormState;
  option: OptionDescription;
}

/** A field for each of `options`: the common ones first, and the others in collapsed sections. */
export function OptionFields({ form, options }: { form: FormState; options: OptionDescription[] }) {
  const sections = OPTION_SECTIONS.map(({ title, options: labels }, index) => {
    const sectionOptions = Object.keys(labels).flatMap((name) => options.filter((option) => option.name === name));
    if (index === OPTION_SECTIONS.length - 1) sectionOptions.push(...options.filter(({ name }) => !isFormField(name)));
    if (sectionOptions.length === 0) return undefined;
    const fields = (
      <div key={title ?? ''} class="option-fields">
        {sectionOptions.map((option) => (
          <OptionField key={option.name} form={form} option={option} />
        ))}
      </div>
    );
    if (!title) return fields;
    const changedCount = sectionOptions.filter(({ name }) => form.values[name]?.length).length;
    return (
      <details key={title}>
        <summary>
          {title}{' '}
          {changedCount > 0 && (
            <span class="badge" data-tone="new">
              {changedCount} set
            </span>
          )}
        </summary>
        {fields}
      </details>
    );
  });
  return <div class="option-sections">{sections}</div>;
}

function OptionField({ form, option }: OptionProps) {
  const { name, type, default: defaultValue } = option;
  const { label, hint = replaceNamesWithLabels(option.description), placeholder } = getOptionLabel(name);
  const fieldProps = { form, name, label, hint };
  if (typeof defaultValue === 'boolean') {
    return (
      <div class="field checkbox-field">
        <input
          type="checkbox"
          {...getControlProps(form, name)}
          checked={(form.values[name] || String(defaultValue)) === 'true'}
          onChange={({ currentTarget: { checked } }) =>
            form.setValue(name, checked === defaultValue ? '' : String(checked))
          }
        />
        <label for={`field-${name}`}>{label}</label>
        <FieldMessage {...fieldProps} />
      </div>
    );
  }
  const Control = isFileOption(option) ? FilePicker : type === 'flag' || option.choices ? ChoiceSelect : undefined;
  if (!Control && type !== 'list') {
    return <TextField {...fieldProps} placeholder={placeholder ?? String(defaultValue ?? '')} />;
  }
  return (
    <Field {...fieldProps}>
      {Control ? (
        <Control form={form} option={option} />
      ) : (
        <textarea {...getTextProps(form, name)} rows={1} placeholder="One per line" />
      )}
    </Field>
  );
}

function ChoiceSelect({ form, option: { name, choices, default: defaultValue } }: OptionProps) {
  const labels = choices ? getOptionLabel(name).choices : { true: 'Yes', false: 'No' };
  return (
    <select
      {...getControlProps(form, name)}
      value={String(form.values[name] || (defaultValue ?? ''))}
      onChange={({ currentTarget: { value } }) => form.setValue(name, value === defaultValue ? '' : value)}
    >
      {defaultValue === undefined && <option value="">Default</option>}
      {(choices ?? ['true', 'false']).map((choice) => (
        <option key={choice} value={choice}>
          {labels?.[choice] ?? formatLabel(choice)}
        </option>
      ))}
    </select>
  );
}

function FilePicker({ form, option: { name, type } }: OptionProps) {
  const value = form.values[name];
  const files = Array.isArray(value) ? value : [];
  const isMultiple = type === 'list';
  const getName = (file: FileValue) => (typeof file === 'string' ? getUploadName(file) : file.name);
  return (
    <div class="file-picker">
      {files.map((file) => (
        <ChosenFile
          key={file}
          name={getName(file)}
          onRemove={() =>
            form.setValue(
              name,
              files.filter((other) => other !== file),
            )
          }
        />
      ))}
      <span class="button file-button">
        <Icon name="upload" /> {files.length === 0 ? 'Choose a file' : isMultiple ? 'Add a file' : 'Choose another'}
        <FileInput
          {...getControlProps(form, name)}
          multiple={isMultiple}
          onFiles={(newFiles) => form.setValue(name, isMultiple ? [...files, ...newFiles] : newFiles)}
        />
      </span>
    </div>
  );
}

/** The name of a chosen file, with a button that removes it. */
export function ChosenFile({ name, onRemove }: { name: string; onRemove(): void }) {
  return (
    <div class="chosen-file">
      <strong>{name}</strong>
      <button type="button" class="button ghost" aria-label={`Remove ${name}`} onClick={onRemove}>
        <Icon name="close" />
      </button>
    </div>
  );
}
