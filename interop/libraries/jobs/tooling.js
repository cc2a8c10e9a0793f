// Settings, arguments, files and tracing.

import fs from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { failureOf, newFolder } from "../helpers.js";

/** A folder with a few files in it. */
function newProject() {
  const folder = newFolder();
  fs.mkdirSync(join(folder, "notes"));
  fs.writeFileSync(join(folder, "notes/é.md"), "Boil the water.\n");
  fs.writeFileSync(join(folder, ".env"), 'DRINK="thé\\n🍵" # hot\nexport SIZE=2\n');
  fs.symlinkSync("notes/é.md", join(folder, "link.md"));
  return folder;
}

export default {
  async dotenv() {
    const { config } = await import("dotenv");
    return [config({ path: join(newProject(), ".env"), quiet: true }).parsed, process.env.DRINK];
  },

  async yargs() {
    const { default: yargs } = await import("yargs");
    const parser = () => yargs().scriptName("brew").option("size", { type: "number", describe: "In 宇治 cups" }).strictOptions().wrap(60).fail(false);
    return [parser().parse("--size 2 thé"), await parser().getHelp(), await failureOf(() => parser().parse("--sugar"))];
  },

  async commander() {
    const { Command } = await import("commander");
    const command = new Command("brew").option("-s, --size <cups>", "how much", Number).exitOverride();
    return [command.parse(["-s2"], { from: "user" }).opts(), command.helpInformation(), await failureOf(() => command.parse(["--sise"], { from: "user" }))];
  },

  async glob() {
    const { glob, globSync } = await import("glob");
    const cwd = newProject();
    return [(await glob("**/*.md", { cwd })).sort(), globSync("**", { cwd, dot: true, mark: true }).sort()];
  },

  async "isomorphic-git"() {
    const { default: git } = await import("isomorphic-git");
    const repository = { fs, dir: newProject() };
    await git.init(repository);
    await git.add({ ...repository, filepath: "." });
    await git.commit({ ...repository, message: "Brew", author: { name: "Thé", email: "tea@example.com", timestamp: 1e9, timezoneOffset: 0 } });
    fs.appendFileSync(join(repository.dir, "notes/é.md"), "Pour.\n");
    return [await git.log(repository), await git.statusMatrix(repository)];
  },

  async protobufjs() {
    const { default: protobuf } = await import("protobufjs");
    const Pot = protobuf.parse('syntax = "proto3"; message Pot { string name = 1; repeated float sizes = 2; sint64 count = 3; }').root.lookupType("Pot");
    const bytes = Pot.encode(Pot.fromObject({ name: "thé 🍵".repeat(9), sizes: [0.1, 2], count: "-9007199254740993" })).finish();
    return [bytes.toString("hex"), Pot.decode(bytes)];
  },

  // It patches `http` as that is required, and follows a span through AsyncLocalStorage.
  async opentelemetry() {
    const require = createRequire(import.meta.url);
    const { InMemorySpanExporter, NodeTracerProvider, SimpleSpanProcessor } = require("@opentelemetry/sdk-trace-node");
    const { HttpInstrumentation } = require("@opentelemetry/instrumentation-http");
    const exporter = new InMemorySpanExporter();
    const provider = new NodeTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] });
    provider.register();
    const instrumentation = new HttpInstrumentation();
    await provider.getTracer("tea").startActiveSpan("brew", async (span) => {
      await fs.promises.stat(import.meta.filename);
      await new Promise((resolve) => require("node:http").get(`${process.env.WEB}/missing`, (response) => response.resume().on("close", resolve)));
      span.end();
    });
    await provider.forceFlush();
    instrumentation.disable();
    const spans = exporter.getFinishedSpans();
    const nameOf = (id) => spans.find((span) => span.spanContext().spanId === id)?.name;
    return spans.map(({ name, status, parentSpanContext }) => [name, status, nameOf(parentSpanContext?.spanId)]);
  },
};
