// How the runner has laid out the server's own files.

/** `package` and `file` are under `/opt/package`. Otherwise it is the user's folder, where the server runs in place. */
let layout: string = "package";

export function setLayout(given: string): void {
  layout = given;
}

export function isInPlace(): boolean {
  return layout.startsWith("/");
}

/** Whether the server was given one file, without the rest of its folder. */
export function isSingleFile(): boolean {
  return layout === "file";
}
