// Where the documents come from: the daemon's API, or the report's own file.

export const report = JSON.parse(document.getElementById("report")?.textContent ?? "null");

const PATIENCE = 30_000; // ms

async function request(path, options) {
  let response;
  try {
    response = await fetch(`api/v1/${path}`, { ...options, signal: AbortSignal.timeout(PATIENCE) });
  } catch {
    throw new Error("netmon does not answer");
  }
  const answer = await response.json().catch(() => null);
  if (response.ok && answer) return answer;
  throw Object.assign(new Error(answer?.error ?? `netmon answers ${response.status}`), { status: response.status });
}

/** The document, or null where there is no such link or signal. */
export async function read(name, query = {}) {
  if (!report) {
    return request(`${name}?${new URLSearchParams(query)}`).catch((error) => {
      if (error.status !== 404) throw error;
      return null;
    });
  }
  const matches = (item) => Object.entries(query).every(([field, value]) => item[field] === value);
  return report[name] ?? report[`${name}s`]?.find(matches) ?? null;
}

export async function send(name, body) {
  const headers = { "Content-Type": "application/json", "X-Requested-With": "netmon" };
  await request(name, { method: "POST", headers, body: JSON.stringify(body) });
  dispatchEvent(new Event("acted"));
}
