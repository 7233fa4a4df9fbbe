// Going back through a listing, which comes newest first, a page at a time.

import { button, h } from "./dom.js";

export class Pager {
  #ends = [];

  /** `timeOf(row)` is the time by which rows are listed. `again` loads the listing anew. */
  constructor(size, timeOf, again) {
    Object.assign(this, { size, timeOf, again });
    addEventListener("hashchange", () => (this.#ends = []));
  }

  /** One more row is asked for than is shown: it is the first of the next page. */
  get query() {
    return { limit: this.size + 1, end: this.#ends.at(-1) };
  }

  shown(rows) {
    return rows?.slice(0, this.size) ?? [];
  }

  buttons(rows) {
    const next = rows?.[this.size];
    if (!next && !this.#ends.length) return null;
    const first = this.size * this.#ends.length;
    const turn = (ends) => {
      this.#ends = ends;
      this.again();
    };
    return [
      h(
        "span.quiet",
        `Rows ${first + 1}–${first + this.shown(rows).length}${next ? "; there are more" : ""}`,
      ),
      h(
        "div.joined",
        button("Newer", () => turn(this.#ends.slice(0, -1)), { disabled: !first }),
        button("Older", () => turn([...this.#ends, justAfter(this.timeOf(next))]), {
          disabled: !next,
        }),
      ),
    ];
  }
}

// Times are rounded on their way here, and the row itself must not be lost.
const justAfter = (time) => new Date(Date.parse(time) + 1).toISOString();
