import { Ratelimit as Newest } from "@upstash/ratelimit";
import { Ratelimit as Oldest } from "ratelimit-2.0.8";

/** The two ends of the range of releases that have every feature. */
export const releases = { "2.2.3": Newest, "2.0.8": Oldest };

export const algorithms = ["fixedWindow", "slidingWindow", "tokenBucket"];

// So long that no test runs across a window's end.
const DECADE = "3650 d";

/** Returns a limiter that leaves every decision to the server. */
export function newLimiter(Ratelimit, algorithm, { limit, window = DECADE, ...options }) {
  return new Ratelimit({
    limiter: Ratelimit[algorithm](limit, window, limit),
    // By default the library refuses from memory, and allows when a reply is slow.
    ephemeralCache: false,
    timeout: 0,
    ...options,
  });
}

/** Makes calls one after another, and returns whether each was allowed. */
export async function outcomes(limiter, identifier, count, request) {
  const allowed = [];
  while (allowed.length < count) {
    const { success, pending } = await limiter.limit(identifier, request);
    await pending;
    allowed.push(success);
  }
  return allowed;
}
