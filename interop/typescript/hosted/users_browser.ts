#!/usr/bin/env node
// Stands in for the user's browser: it follows an address to its end, with cookies.

const MAX_REDIRECTS = 10;

const cookies = new Map<string, string>();
let address: URL | undefined = new URL(process.argv[2]);
for (let count = 0; address && count < MAX_REDIRECTS; count++) {
  const response: Response = await fetch(address, { redirect: "manual", headers: { cookie: [...cookies.values()].join("; ") } });
  for (const cookie of response.headers.getSetCookie()) cookies.set(cookie.split("=")[0], cookie.split(";")[0]);
  const next = response.headers.get("location");
  address = next ? new URL(next, address) : undefined;
}

export {};
