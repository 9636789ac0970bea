import { percentEncodeAfterEncoding } from '@exodus/bytes/whatwg.js';
import type { CheerioAPI } from 'cheerio';
import type { Element } from 'domhandler';
import { findEncoding } from '../parsers/encoding.js';
import { loadPage } from '../parsers/html/selectors.js';
import type { Credentials } from '../util/url.js';

/** A form with one password field, which can be submitted without a browser. */
export interface LoginForm {
  action: URL;
  /** The fields that a browser would send, in document order, with hidden fields and the first submit button. */
  fields: [name: string, value: string][];
  /** Undefined if the form asks only for a password. */
  userField: string | undefined;
  passwordField: string;
  encoding: string;
}

/** The parts of a page that a login depends on. */
export interface LoginPage {
  form: LoginForm | undefined;
  hasScript: boolean;
  /** The token that Rails, Laravel and Spring put in a `meta` element, for scripts to send as a header. */
  csrfToken: string | undefined;
}

const TEXT_TYPE = /^(?:text|email|tel|number|)$/;
const USER_NAME = /user|login|mail|account|ident|^(?:log|name)$/i;
const REGISTRATION = /regist|sign[-_ ]?up|create[-_ ]?account/i;
/** The characters that application/x-www-form-urlencoded escapes, besides controls and non-ASCII. */
const FORM_ESCAPE_SET = ' !"#$%&\'()+,/:;<=>?@[\\]^`{|}~';

/** Finds the login form of the HTML page at `url`. */
export function parseLoginPage(bytes: Buffer, contentType: string, url: URL): LoginPage {
  const $ = loadPage(bytes, contentType);
  const baseUrl = URL.parse($('base[href]').attr('href') ?? '', url.href) ?? url;
  const declaredEncoding = findEncoding(bytes, contentType);
  const encoding = declaredEncoding.startsWith('UTF') ? 'UTF-8' : declaredEncoding;
  const controls = $('input, select, textarea, button').not('[disabled], fieldset[disabled] *').toArray();
  const passwordInputs = controls.filter((control) => getType(control) === 'password');
  const forms = passwordInputs.flatMap((passwordInput) => {
    const element = findOwnerForm($, passwordInput);
    if (!element || passwordInputs.filter((input) => findOwnerForm($, input) === element).length > 1) return [];
    const ownControls = controls.filter((control) => findOwnerForm($, control) === element);
    const form = readForm($, element, ownControls, { url, baseUrl, encoding });
    const { id, name, action = '' } = element.attribs;
    const isRegistration = REGISTRATION.test([id, name, action.split('?')[0]].join(' '));
    return form ? [{ form, isRegistration }] : [];
  });
  return {
    form: forms.find(({ isRegistration }) => !isRegistration)?.form,
    hasScript: $('script').length > 0 || $('form[onsubmit]').length > 0,
    csrfToken: $('meta[name="csrf-token"], meta[name="_csrf"]').attr('content'),
  };
}

/** Returns the body that submits `form` with `credentials`, as application/x-www-form-urlencoded. */
export function encodeLoginForm(form: LoginForm, { user, password }: Credentials): string {
  const overrides = new Map([
    [form.userField, user],
    [form.passwordField, password],
  ]);
  const encode = (text: string) =>
    percentEncodeAfterEncoding(form.encoding, text.toWellFormed(), FORM_ESCAPE_SET, true);
  return form.fields.map(([name, value]) => `${encode(name)}=${encode(overrides.get(name) ?? value)}`).join('&');
}

/** Returns undefined for a form that only a script can submit. One with the method GET would put the password in a URL. */
function readForm(
  $: CheerioAPI,
  { attribs }: Element,
  controls: Element[],
  { url, baseUrl, encoding }: { url: URL; baseUrl: URL; encoding: string },
): LoginForm | undefined {
  const submitButton = controls.find((control) => getType(control) === 'submit');
  const method = submitButton?.attribs.formmethod ?? attribs.method;
  const rawAction = submitButton?.attribs.formaction ?? attribs.action;
  const action = rawAction?.trim() ? URL.parse(rawAction, baseUrl.href) : new URL(url);
  const passwordIndex = controls.findIndex((control) => getType(control) === 'password');
  const passwordField = controls[passwordIndex]?.attribs.name;
  if (method?.toLowerCase() !== 'post' || !action || !/^https?:$/.test(action.protocol) || !passwordField)
    return undefined;
  action.hash = action.username = action.password = '';

  const textInputs = controls.slice(0, passwordIndex).filter(isVisibleTextInput);
  const userInput =
    textInputs.find((input) => /username|email/.test(input.attribs.autocomplete ?? '')) ??
    textInputs.findLast((input) => USER_NAME.test(input.attribs.name ?? '')) ??
    textInputs.at(-1);
  const fields = controls.flatMap((control): LoginForm['fields'] => {
    const { name } = control.attribs;
    const value = name ? getSubmittedValue($, control, submitButton) : undefined;
    return name && value !== undefined ? [[name, value]] : [];
  });
  return { action, fields, userField: userInput?.attribs.name, passwordField, encoding };
}

function getSubmittedValue($: CheerioAPI, control: Element, submitButton: Element | undefined): string | undefined {
  const type = getType(control);
  const { value, checked } = control.attribs;
  if (type === 'checkbox' || type === 'radio') return checked === undefined ? undefined : (value ?? 'on');
  if (/^(?:submit|button|reset|image|file)$/.test(type)) return control === submitButton ? (value ?? '') : undefined;
  if (type === 'textarea') return $(control).text();
  if (type !== 'select') return value ?? '';
  const option = $(control).find('option[selected]').get(0) ?? $(control).find('option').get(0);
  return option && (option.attribs.value ?? $(option).text().trim());
}

/** A hidden text field is a trap for bots, and must stay empty. */
function isVisibleTextInput(control: Element): boolean {
  const { name, hidden, style = '', tabindex } = control.attribs;
  const isHidden = hidden !== undefined || /display:\s*none/i.test(style) || tabindex === '-1';
  return name !== undefined && TEXT_TYPE.test(getType(control)) && !isHidden;
}

function getType({ tagName, attribs }: Element): string {
  if (tagName !== 'input' && tagName !== 'button') return tagName;
  return attribs.type?.toLowerCase() ?? (tagName === 'button' ? 'submit' : '');
}

function findOwnerForm($: CheerioAPI, control: Element): Element | undefined {
  const formId = control.attribs.form;
  if (formId !== undefined)
    return $('form')
      .toArray()
      .find(({ attribs }) => attribs.id === formId);
  // In `<table><form>…</form></table>` the parser leaves the form empty, and still associates the fields with it.
  return $(control).parents('form').get(0) ?? $(control).parents('table').find('form:empty').get(0);
}
