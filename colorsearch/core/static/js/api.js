// Calls to the JSON API.

export class ApiError extends Error {
  constructor(message, parameter) {
    super(message);
    this.parameter = parameter;
  }
}

/** A query string that stays readable: c=ff7f50:40@top rather than c=ff7f50%3A40%40top. */
export function queryString(parameters) {
  const text = new URLSearchParams(parameters).toString().replace(/%3A|%40|%2C/g, decodeURIComponent);
  return text && `?${text}`;
}

export const apiUrl = (path, parameters) => `/api/v1${path}${queryString(parameters)}`;

/** The reply's JSON. Throws an ApiError whose message is fit to show. */
export async function api(path, parameters, options) {
  const response = await fetch(apiUrl(path, parameters), options).catch(() => {
    throw new ApiError("The server cannot be reached. Check your connection.");
  });
  const reply = await response.json().catch(() => ({}));
  if (response.ok) return reply;
  const message = reply.message?.replace(`${reply.parameter}: `, "") ?? `The server answered with error ${response.status}.`;
  throw new ApiError(message, reply.parameter);
}
