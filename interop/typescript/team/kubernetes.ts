// The manifests against a real API server, the systemd unit against systemd's own check, and the image's files as the pod would run them.

import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { chmodSync, cpSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { emptied } from "../servers/server.js";
import { AUDIENCE, ISSUER, tokenFor } from "./issuer.js";
import { CACHE_FLAG, DATA_FLAG, DEPLOY, Program, RUNNER, call, here } from "./scene.js";

interface Pod {
  securityContext: { runAsUser: number };
  containers: { args: string[]; volumeMounts: { name: string; mountPath: string; readOnly?: boolean }[]; readinessProbe: { httpGet: { path: string } } }[];
}

/** It outlasts the scene, since it is filled while there is a network. */
const TEAM = join(import.meta.dirname, "baked");
const REGISTRY = "127.0.0.1:5000";

const run = (command: string, ...words: string[]): string => execFileSync(command, words, { encoding: "utf8", maxBuffer: 1 << 26, stdio: "pipe" });

/** As the manual has it. */
export function bake(): void {
  const folders = [`--config=${join(emptied(TEAM), "runner.toml")}`, CACHE_FLAG, DATA_FLAG];
  for (const source of ["npm:@modelcontextprotocol/server-memory", "pypi:mcp-server-time"]) run(RUNNER, "add", source, ...folders);
  run(RUNNER, "bake", join(TEAM, "layer/opt/runner"), ...folders);
  run("tar", "-C", join(TEAM, "layer"), "-cf", join(TEAM, "layer.tar"), "opt");
}

export function checkUnit(): void {
  writeFileSync(here("runner.service"), readFileSync(join(DEPLOY, "runner.service"), "utf8").replace("/usr/local/bin/runner", RUNNER));
  const { status, stderr } = spawnSync("systemd-analyze", ["verify", here("runner.service")], { encoding: "utf8" });
  assert.deepEqual([status, stderr], [0, ""]);
  console.log("ok: systemd finds nothing wrong with the unit");
}

/** Returns the pod as the server has stored it. */
export async function checkManifests(): Promise<Pod> {
  const folder = here("kubernetes");
  cpSync(join(DEPLOY, "kubernetes"), folder, { recursive: true });
  for (const file of ["runner.toml", "runner.lock"]) cpSync(join(TEAM, file), join(folder, file));
  run("openssl", "genrsa", "-out", here("accounts.key"), "2048");
  writeFileSync(here("tokens.csv"), "made-up,admin,admin,system:masters\n");
  const etcd = await new Program("etcd", [`--data-dir=${here("etcd")}`]).answering("http://127.0.0.1:2379/health");
  const flags = [
    "--etcd-servers=http://127.0.0.1:2379",
    "--bind-address=127.0.0.1",
    "--advertise-address=10.0.0.1",
    "--service-cluster-ip-range=10.1.0.0/24",
    "--service-account-issuer=https://127.0.0.1:6443",
    "--disable-admission-plugins=ServiceAccount",
    `--service-account-key-file=${here("accounts.key")}`,
    `--service-account-signing-key-file=${here("accounts.key")}`,
    `--token-auth-file=${here("tokens.csv")}`,
    `--cert-dir=${here("certificates")}`,
  ];
  const access = ["--server=https://127.0.0.1:6443", "--token=made-up", "--insecure-skip-tls-verify", `--cache-dir=${here("kubectl")}`];
  const server = await new Program("kube-apiserver", flags).until(() => spawnSync("kubectl", [...access, "get", "--raw=/readyz"]).status === 0);
  const kubectl = (...words: string[]): string => run("kubectl", ...access, "--warnings-as-errors", "--namespace=runner", ...words);

  kubectl("apply", "--server-side", "--validate=strict", "--kustomize", folder);
  const { template } = JSON.parse(kubectl("get", "deployment", "runner", "--output=json")).spec;
  const admit = (spec: object): string => {
    writeFileSync(here("pod.json"), JSON.stringify({ apiVersion: "v1", kind: "Pod", metadata: { name: "runner" }, spec }));
    return kubectl("create", "--dry-run=server", "--filename", here("pod.json"));
  };
  admit(template.spec);
  assert.throws(() => admit({ ...template.spec, securityContext: {} }), /violates PodSecurity/);
  console.log(`ok: Kubernetes ${JSON.parse(kubectl("version", "--output=json")).serverVersion.gitVersion} takes the manifests, and admits the pod as restricted`);
  for (const program of [server, etcd]) program.child.kill("SIGKILL");
  return template.spec;
}

/** It goes through a real registry, and then runs with a read-only root, as the pod's user and with the pod's arguments and mounts. */
export async function runImage(image: string, { containers: [container], securityContext }: Pod): Promise<void> {
  writeFileSync(here("registry.yml"), JSON.stringify({ version: "0.1", storage: { filesystem: { rootdirectory: here("registry") } }, http: { addr: REGISTRY } }));
  await new Program("docker-registry", ["serve", here("registry.yml")]).answering(`http://${REGISTRY}/v2/`);
  run("crane", "push", image, `${REGISTRY}/runner:base`);
  run("crane", "append", "--base", `${REGISTRY}/runner:base`, "--new_layer", join(TEAM, "layer.tar"), "--new_tag", `${REGISTRY}/runner:1`);
  run("crane", "validate", "--remote", `${REGISTRY}/runner:1`);
  const { User, Entrypoint, Env } = JSON.parse(run("crane", "config", `${REGISTRY}/runner:1`)).config;
  const user = securityContext.runAsUser;
  assert.equal(User, `${user}:${user}`);
  run("crane", "export", `${REGISTRY}/runner:1`, here("files.tar"));
  // Here the user owns every file, so the modes are checked apart.
  assert.deepEqual(run("tar", "-tvf", here("files.tar")).split("\n").filter((line) => /^(-......-|d......(-|..-))/.test(line)), []);

  const root = emptied(here("root"));
  run("tar", "--no-same-owner", "-C", root, "-xf", here("files.tar"));
  const mounts = container.volumeMounts.map(({ name, mountPath }) => [emptied(here("volumes", name)), join(root, mountPath)]);
  for (const file of ["runner.toml", "runner.lock"]) cpSync(join(TEAM, file), here("volumes/config", file));
  chmodSync(here("volumes/data"), 0o2775);
  mounts.push(...["/proc", "/dev"].map((path) => [path, join(root, path)]));
  for (const [, target] of mounts) mkdirSync(target, { recursive: true });
  run("mount", "--bind", root, root);
  run("mount", "-o", "remount,bind,ro", root);
  for (const [source, target] of mounts) run("mount", "--rbind", source, target);

  const args = container.args.map((word) => word.replace("https://id.example.com", ISSUER).replace("https://mcp.example.com/mcp", AUDIENCE));
  const variables = Object.fromEntries((Env as string[]).map((pair) => pair.split("=")));
  const began = Date.now();
  const pod = new Program(run("which", "unshare").trim(), [`--map-user=${user}`, `--map-group=${user}`, `--root=${root}`, ...Entrypoint, ...args], variables);
  await pod.answering(`http://127.0.0.1:8080${container.readinessProbe.httpGet.path}`);
  const seconds = Math.round((Date.now() - began) / 1000);
  assert.match(await call("memory__read_graph", {}, tokenFor("someone")), /entities/);
  assert.match(await call("time__get_current_time", { timezone: "Asia/Tokyo" }, tokenFor("someone")), /\+09:00/);
  assert.equal(await pod.stop(), 0);
  assert.doesNotMatch(pod.output, /"level":"(WARN|ERROR)"/);
  console.log(`ok: the image's own files were ready in ${seconds} s, and served a baked server from npm and one from PyPI, with no network`);
}
