// Asking again and again, one request at a time.

/**
 * Call `load(signal)`, pass its result to `use(result, error)`, pause, and repeat.
 * The function returned starts a round at once, and drops the answer to any round under way.
 */
export function poll(load, use, pauseS) {
  let timer, round;
  return async function again() {
    clearTimeout(timer);
    round?.abort();
    const { signal } = (round = new AbortController());
    try {
      const result = await load(signal);
      if (!signal.aborted) use(result, null);
    } catch (error) {
      if (!signal.aborted) use(null, error);
    } finally {
      if (!signal.aborted) timer = setTimeout(again, 1000 * pauseS());
    }
  };
}
