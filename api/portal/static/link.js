// The address's fragment is "<token>/<page's path>". A fragment never reaches a
// server or its logs, and unlike a cookie it works in another site's frame.

const parts = () => location.hash.slice(1).split("/");

function readClaims(token) {
  try {
    const bytes = atob(token.replace(/^portal_/, "").replaceAll("-", "+").replaceAll("_", "/"));
    return JSON.parse(bytes);
  } catch {
    return {};
  }
}

export const [token] = parts();
const claims = readClaims(token);

export const customer = claims?.customer;

/** Whether to show a control. The server checks for itself. */
export const can = (capability) => claims.capabilities.includes(capability);

export const hasNewToken = () => parts()[0] !== token;
export const currentPath = () => parts().slice(1).filter(Boolean).map(decodeURIComponent);
export const href = (...path) => `#${[token, ...path.map(encodeURIComponent)].join("/")}`;

export function go(...path) {
  location.hash = href(...path);
}
