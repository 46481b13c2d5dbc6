// Paths are relative, so that the dashboard also works below a proxy's prefix.

export function address(path, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value !== "" && value != null);
  const texts = given.map(([name, value]) => [name, value instanceof Date ? value.toISOString() : value]);
  return `api/${path}${texts.length ? "?" : ""}${new URLSearchParams(texts)}`;
}

export async function send(method, path, body) {
  const response = await fetch(address(path), {
    method,
    headers: { "Content-Type": "application/json", "X-Requested-With": "earmark" },
    body: JSON.stringify(body),
  }).catch(unreachable);
  return answer(response);
}

export async function get(path, query) {
  const response = await fetch(address(path, query)).catch(unreachable);
  if (response.status === 401) location.replace("login");
  return answer(response);
}

export async function bytes(path) {
  const response = await fetch(address(path)).catch(unreachable);
  return response.ok ? response.arrayBuffer() : answer(response);
}

function unreachable() {
  throw new Error("The gateway does not answer.");
}

async function answer(response) {
  const body = await response.json().catch(() => null);
  if (response.ok) return body;
  const cause = body?.detail ?? `the gateway answered ${response.status}`;
  throw new Error(`${cause[0].toUpperCase()}${cause.slice(1)}.`);
}
