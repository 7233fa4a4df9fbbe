// Requests to the service. Addresses are relative, so the page works behind a proxy's prefix.

import { h } from "./dom.js";

/** A request that failed. It has no status if the service did not answer at all. */
export class ApiError extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/** Return a route's address. In the query, an array repeats its key, and null leaves it out. */
export function address(path, query = {}) {
  const pairs = Object.entries(query).flatMap(([key, values]) =>
    [values ?? []].flat().map((value) => [key, value]),
  );
  return `api/v1/${path}${pairs.length ? `?${new URLSearchParams(pairs)}` : ""}`;
}

/** Return the answer's JSON, or its picture as a blob. */
export async function request(
  path,
  { method = "GET", query, body, token, signal, timeoutS = 15 } = {},
) {
  const headers = {
    ...(body && { "Content-Type": "application/json" }),
    ...(token && { Authorization: `Bearer ${token}` }),
  };
  const stop = new AbortController();
  const abort = () => stop.abort();
  const timer = setTimeout(abort, 1000 * timeoutS);
  signal?.addEventListener("abort", abort);
  try {
    signal?.throwIfAborted();
    const options = { method, headers, body: JSON.stringify(body), cache: "no-store" };
    const response = await fetch(address(path, query), { ...options, signal: stop.signal });
    const isPicture = response.headers.get("Content-Type")?.startsWith("image/");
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

/** Return the links that download a listing, as a workbook and as CSV. */
export function downloads(path, query, fileName) {
  const link = ([format, label]) =>
    h(
      "a.button",
      { href: address(path, { ...query, format }), download: `${fileName}.${format}` },
      label,
    );
  return h("div.joined", Object.entries({ xlsx: "Excel", csv: "CSV" }).map(link));
}
