import type { ListPreview } from '../../model/list.js';
import { ApiError, appendQuery, createResponseError, fetchJson, NO_RESPONSE_MESSAGE } from './api.js';

/** The options that say how to read a list, by API name. */
export interface ListOptionValues {
  encoding?: string | undefined;
  sheet?: string[] | undefined;
  url_column?: string[] | undefined;
  expect_column?: string | undefined;
}

/** Receives a description of an upload in progress, such as "Uploading 40%". */
export type UploadListener = (status: string) => void;

const UPLOADS_PATH = 'api/uploads';
const UPLOAD_ID_PREFIX = /^[\da-f]{32}-/;

/** The id of each file that has been sent, so that a corrected form does not send it again. */
let uploadIds = new WeakMap<File, Promise<string>>();

/** Sends `file` to the server unless it is there already, and returns its id. */
export function uploadFile(file: File, onStatus: UploadListener): Promise<string> {
  const uploadId = uploadIds.get(file) ?? sendFile(file, onStatus);
  uploadIds.set(file, uploadId);
  uploadId.catch(() => uploadIds.delete(file));
  return uploadId;
}

/** Makes `uploadFile` send every file again. A server deletes its unused uploads when it stops. */
export function clearUploadIds(): void {
  uploadIds = new WeakMap();
}

/** Returns the name of the file that was uploaded as `uploadId`. */
export function getUploadName(uploadId: string): string {
  return uploadId.replace(UPLOAD_ID_PREFIX, '');
}

/** Returns the first rows of an uploaded list, as `options` would read them. */
export function fetchListPreview(uploadId: string, options: ListOptionValues): Promise<ListPreview> {
  return fetchJson(appendQuery(`${UPLOADS_PATH}/${encodeURIComponent(uploadId)}/preview`, options));
}

/** Uses XMLHttpRequest, because `fetch` reports no upload progress. */
function sendFile(file: File, onStatus: UploadListener): Promise<string> {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open('POST', appendQuery(UPLOADS_PATH, { name: file.name }));
    request.setRequestHeader('content-type', 'application/octet-stream');
    request.responseType = 'json';
    request.upload.onprogress = ({ loaded, total }) => onStatus(`Uploading ${Math.floor((100 * loaded) / total)}%`);
    request.onload = () =>
      request.status === 201
        ? resolve(request.response.id)
        : reject(createResponseError(request.status, request.response));
    // The browser also fails the request if the file has been saved since it was chosen.
    request.onerror = () => reject(new ApiError(`${NO_RESPONSE_MESSAGE} If it is, choose ${file.name} again.`));
    request.send(file);
  });
}
