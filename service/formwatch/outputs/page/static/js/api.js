// Requests to the service. Addresses are relative, so the page works behind a proxy's prefix.

/** A request that failed. It has no status if the service did not answer at all. */
export class ApiError extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

export const address = (path, query) =>
  `api/v1/${path}${query ? `?${new URLSearchParams(query)}` : ""}`;

/** Give the answer's JSON, or its picture as a blob. */
export async function request(
  path,
  { method = "GET", query, body, token, signal, patienceS = 15 } = {},
) {
  const headers = {
    ...(body && { "Content-Type": "application/json" }),
    ...(token && { Authorization: `Bearer ${token}` }),
  };
  const stop = new AbortController();
  const abort = () => stop.abort();
  const timer = setTimeout(abort, 1000 * patienceS);
  signal?.addEventListener("abort", abort);
  try {
    signal?.throwIfAborted();
    const options = { method, headers, body: JSON.stringify(body), cache: "no-store" };
    const response = await fetch(address(path, query), { ...options, signal: stop.signal });
    const isPicture = response.headers.get("Content-Type") === "image/jpeg";
    const content = await (isPicture ? response.blob() : response.json());
    if (!response.ok) throw new ApiError(content.detail, response.status);
    return content;
  } catch (error) {
    throw error instanceof ApiError ? error : new ApiError("the service is not answering");
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener("abort", abort);
  }
}
