import type { ComponentChildren } from 'preact';
import type { FormError } from '../data/form-error.js';
import { type FormValues, isPasswordField } from '../data/form-values.js';

/** The state that every field of the start form shares. */
export interface FormState {
  values: FormValues;
  error: FormError | undefined;
  /** Also clears `error` if it is about the field `name`. */
  setValue(name: string, value: FormValues[string]): void;
}

interface FieldProps {
  form: FormState;
  name: string;
  label: string;
  hint?: string | undefined;
}

/** Returns the attributes that connect the control of the field `name` to its label and its message. */
export function getControlProps({ error }: FormState, name: string) {
  return { id: `field-${name}`, 'aria-invalid': error?.field === name, 'aria-describedby': `message-${name}` };
}

/** Returns the attributes of a control that edits the text of the field `name`. */
export function getTextProps(form: FormState, name: string) {
  return {
    ...getControlProps(form, name),
    value: String(form.values[name] ?? ''),
    onInput: ({ currentTarget }: { currentTarget: { value: string } }) => form.setValue(name, currentTarget.value),
    autocapitalize: 'none',
    // Browsers ignore "off" for a password, and would fill in one that they saved for this server.
    autocomplete: isPasswordField(name) ? 'new-password' : 'off',
    spellcheck: false,
  } as const;
}

/** A label, the control in `children`, and below them the field's error or else `hint`. */
export function Field({ form, name, label, hint, children }: FieldProps & { children: ComponentChildren }) {
  return (
    <div class="field">
      <label for={`field-${name}`}>{label}</label>
      {children}
      <FieldMessage form={form} name={name} hint={hint} />
    </div>
  );
}

/** A field for one line of text, or for a password. */
export function TextField({
  placeholder,
  required,
  ...field
}: FieldProps & { placeholder?: string; required?: boolean }) {
  const inputProps = { ...getTextProps(field.form, field.name), placeholder, required };
  return (
    <Field {...field}>
      {isPasswordField(field.name) ? <input type="password" {...inputProps} /> : <input type="text" {...inputProps} />}
    </Field>
  );
}

/** The error of the field `name`, or else `hint`. */
export function FieldMessage({ form: { error }, name, hint }: Omit<FieldProps, 'label'>) {
  const isInvalid = error?.field === name;
  return (
    <small id={`message-${name}`} class={isInvalid ? 'field-error' : 'muted'} role={isInvalid ? 'alert' : undefined}>
      {isInvalid ? error.message : hint}
    </small>
  );
}

/** Moves the focus to the field `name`, opening its section. Returns false if the form has no such field. */
export function focusField(name: string): boolean {
  const control = document.getElementById(`field-${name}`);
  control?.closest('details')?.setAttribute('open', '');
  control?.focus();
  return control !== null;
}

/** A file input that fires `onFiles` even if the same file is chosen again, as after correcting it. */
export function FileInput({
  onFiles,
  ...inputProps
}: {
  id: string;
  onFiles(files: File[]): void;
  multiple?: boolean;
}) {
  return (
    <input
      type="file"
      {...inputProps}
      onChange={({ currentTarget: input }) => {
        if (input.files?.length) onFiles([...input.files]);
        input.value = '';
      }}
    />
  );
}
