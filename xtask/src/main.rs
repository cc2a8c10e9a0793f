//! `cargo xtask`: builds, tests and demonstrates the project.

mod bench;
mod browsers;
mod client;
mod conformance;
mod cpython_tests;
mod databases;
mod demo;
mod dist;
mod guides;
mod hosted;
mod http;
mod imports;
mod instructions;
mod interop;
mod kit_links;
mod lint;
mod manual;
mod moving;
mod node;
mod node_tests;
mod package;
mod package_managers;
mod platforms;
mod prerequisites;
mod process;
mod python;
mod replicas;
mod servers;
mod shell;
mod soak;
mod surface;
mod target;
mod team;
mod templates;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, bail};

use crate::shell::{Run, both, cargo, command, root, target_dir};

const USAGE: &str = "\
usage: cargo xtask COMMAND

  demo          build everything, call a published server in the sandbox, and replay a deadlock
  tools         build the sample tools into tools/*.wasm
  test          run the tests; further arguments go to `cargo test`; needs Node.js
  lint          run rustfmt, clippy and rustdoc, and check the TypeScript, the Python, the workflows
                and the code for macOS and Windows; needs actionlint
  guides        run the commands in the guides, or in those whose names have the next word in them;
                needs Linux, iproute2, curl, openssl and HAProxy
  dist          write an archive, a wheel, npm packages and an image to target/dist, and try the first three;
                --contents only builds what all systems share, and --from DIR packs with that
  platforms     type-check everything for macOS and Windows, and test under qemu and Wine;
                lint, arm or wine [FILTER] for one of those; needs Linux on x86-64
  interop       run the official SDKs, servers and nginx against the runner; needs Linux, iproute2,
                Node.js, Python, Go and nginx
  servers       compare published servers with the same on Node.js and CPython, and write the
                manual's tables; --ci for five of them, npm or pypi for one table, or part of a
                name; --recording-cost for what recording adds; needs Linux, iproute2 and openssl
  cpython-tests DIR
                run CPython's own tests, from its Lib/test in DIR, natively and in the runtime, and
                write the manual's table; a further word chooses modules; needs Linux
  node-tests [DIR [PATTERN]]
                run Node's own tests natively and in the runtime, and write the manual's table; DIR
                is the folder `test` of Node's source, which is otherwise fetched; needs Linux
  moving        import official servers from a client's file, use them and undo it; needs what
                `servers` does, and PostgreSQL
  browsers      try the ways out of a browser, and compare the servers that drive one with Node.js;
                guards [FILTER] or servers for one of those, or figures to write the manual's;
                needs Linux, iproute2, Xvfb and Debian's Chromium
  hosted        have published servers reach databases over TLS and sign in with OAuth; figures to
                write the manual's; needs Linux, iproute2, openssl, PostgreSQL, MySQL, MongoDB and Valkey
  team          have the official clients sign in to two replicas, drain one, and check the manifests;
                image to run what `dist` wrote, or figures [RUNNER] to write the manual's; needs Linux,
                iproute2, HAProxy, systemd, etcd, kube-apiserver and kubectl, and for those two
                crane and docker-registry, or wrk
  databases     have a native program and two runners write to one SQLite database, and be killed
  conformance   run the official conformance suite, on the runner as a server and as a client;
                needs Linux, iproute2 and Node.js 22
  schemas DIR   hold what the runner says to the specification's schemas, given as DIR/REVISION.json
  surface       fail if a released flag, key, route, metric or public item is gone;
                --record CHECKOUT BINARY adds those that the manual of a release shows
  package       install from the packaged crate and from git, and use each with no checkout
  package-managers
                run the tests of packages with npm 10, 11 and 12, and with the oldest uv
  instructions  fail if a small call takes more instructions than its ceiling; needs valgrind
  bench         measure, and write docs/performance.md; --targets only prints what has a target;
                --part NAME RUNNER prints one part of that, for any build;
                --pypi [RUNNER] measures and writes only the table of PyPI servers, and
                --starts [RUNNER] only that of starts; --first-starts RUNNER prints part of that
  update-extensions
                move the Python runtime's extensions and C libraries to their newest releases
  soak          over a million mixed calls; --short for a few, --seed N for another mix
  fuzz          ten minutes on each parser; needs cargo-fuzz and a C++ compiler";

const TOOLS: [&str; 4] = ["echo", "fetch", "files", "slides"];

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let Err(error) = run(&arguments.iter().map(String::as_str).collect::<Vec<_>>()) else {
        return ExitCode::SUCCESS;
    };
    eprintln!("error: {error:#}");
    ExitCode::FAILURE
}

fn run(arguments: &[&str]) -> Result<()> {
    match *arguments {
        ["demo"] => demo::run(),
        ["tools"] => tools(),
        ["test", ref rest @ ..] => test(rest),
        ["lint"] => lint::run(),
        ["guides"] => guides::run(""),
        ["guides", filter] => guides::run(filter),
        ["dist"] => dist::run(),
        ["dist", "--contents"] => dist::gather_contents().map(drop),
        ["dist", "--from", contents] => dist::pack_and_try(contents.as_ref()),
        ["platforms"] => platforms::run(),
        ["platforms", "lint"] => platforms::lint_everything(),
        ["platforms", "arm"] => platforms::test_on_arm(),
        ["platforms", "wine", ref filters @ ..] => platforms::test_under_wine(filters),
        ["interop"] => interop::run(),
        ["servers"] => servers::run("all"),
        ["servers", "--ci"] => servers::run("ci"),
        ["servers", "--recording-cost"] => servers::recording_cost(),
        ["servers", part] => servers::run(part),
        ["node-tests"] => node_tests::run(None, ""),
        ["node-tests", tests] => node_tests::run(Some(tests.as_ref()), ""),
        ["node-tests", tests, filter] => node_tests::run(Some(tests.as_ref()), filter),
        ["cpython-tests", tests] => cpython_tests::run(tests.as_ref(), ""),
        ["cpython-tests", tests, filter] => cpython_tests::run(tests.as_ref(), filter),
        ["moving"] => moving::run(),
        ["browsers"] => browsers::guards("").and_then(|()| browsers::servers()),
        ["browsers", "guards"] => browsers::guards(""),
        ["browsers", "guards", filter] => browsers::guards(filter),
        ["browsers", "servers"] => browsers::servers(),
        ["browsers", "figures"] => browsers::figures(),
        ["hosted"] => hosted::run(),
        ["hosted", "figures"] => hosted::figures(),
        ["team"] => team::run(),
        ["team", "image"] => team::try_image(),
        ["team", "figures"] => team::figures(None),
        ["team", "figures", runner] => team::figures(Some(runner)),
        ["databases"] => databases::run(),
        ["conformance"] => conformance::run(),
        ["schemas", folder] => conformance::schemas(folder.as_ref()),
        ["surface"] => surface::check(),
        ["surface", "--record", checkout, runner] => {
            surface::record(checkout.as_ref(), runner.as_ref())
        }
        ["package"] => package::run(),
        ["package-managers"] => package_managers::run(),
        ["instructions"] => instructions::check(),
        ["bench"] => bench::run(false),
        ["bench", "--targets"] => bench::run(true),
        ["bench", "--part", name, runner] => bench::run_part(name, runner.as_ref()),
        ["bench", "--isolated", runner, folder] => {
            bench::measure_isolated(runner.as_ref(), folder.as_ref())
        }
        ["bench", "--starts"] => bench::first_starts::measure(&dist::build_binary()?),
        ["bench", "--starts", runner] => bench::first_starts::measure(runner.as_ref()),
        ["bench", "--first-starts", runner] => {
            bench::first_starts::first_rows(runner.as_ref()).map(drop)
        }
        ["bench", "--pypi"] => bench::pypi::measure(&build_runner(true)?),
        ["bench", "--pypi", runner] => bench::pypi::measure(runner.as_ref()),
        ["bench", "--pypi-isolated", runner, folder] => {
            bench::pypi::measure_isolated(runner.as_ref(), folder.as_ref())
        }
        ["update-extensions"] => python::update_extensions(),
        ["soak"] => soak::run(1_200_000, 1, true),
        ["soak", "--short"] => soak::run(200_000, 1, false),
        ["soak", "--seed", seed] => soak::run(1_200_000, seed.parse()?, true),
        ["fuzz"] => fuzz(),
        _ => bail!("expected a command\n\n{USAGE}"),
    }
}

/// As `runner samples` builds them.
const SIMD: &str = r#"target.wasm32-wasip2.rustflags=["-Ctarget-feature=+simd128"]"#;

/// Builds guests, and returns the folder that they are in.
///
/// They are built one by one, or each would get the SDK features of all.
fn build_guests(packages: &[&str]) -> Result<PathBuf> {
    target::ensure()?;
    for package in packages {
        cargo(&[
            "build",
            "--profile",
            "guest",
            "--target",
            target::WASM,
            "--config",
            SIMD,
            "--bins",
            "--package",
            package,
        ])
        .run()?;
    }
    Ok(target_dir().join(target::WASM).join("guest"))
}

fn build_all_guests() -> Result<PathBuf> {
    build_guests(&[&TOOLS[..], &["test-guests"]].concat())
}

fn tools() -> Result<()> {
    let (built, tools) = (build_guests(&TOOLS)?, root().join("tools"));
    fs::create_dir_all(&tools)?;
    for file in TOOLS.map(|tool| format!("{tool}.wasm")) {
        fs::copy(built.join(&file), tools.join(&file))
            .with_context(|| format!("copying {file}"))?;
    }
    Ok(())
}

/// Builds the binary, and returns its path.
fn build_runner(release: bool) -> Result<PathBuf> {
    // With the tests' selection of packages, the dependencies that they built are reused.
    let (selection, folder): (&[&str], _) = if release {
        (&["--release"], "release")
    } else {
        (&["--workspace", "--test", "integration"], "debug")
    };
    cargo(&["build", "--bin", "runner"]).args(selection).run()?;
    Ok(target_dir().join(folder).join(format!("runner{}", std::env::consts::EXE_SUFFIX)))
}

/// `runner serve`, logging only trouble, with its cache, its artifacts and its history under `work`.
fn serve(runner: &Path, work: &Path) -> Command {
    let mut serve = command(runner);
    serve.args(["serve", "--log-level=warn", "--cache-dir"]).arg(work.join("cache"));
    serve.arg("--artifact-dir").arg(work.join("artifacts")).env("XDG_DATA_HOME", work);
    serve
}

fn test(arguments: &[&str]) -> Result<()> {
    prerequisites::ensure()?;
    both(build_all_guests, || cargo(&["build", "--workspace", "--tests"]).run())?;
    // Otherwise the first test to need a runtime would build it, and starve the others.
    let runner = build_runner(false)?;
    both(|| node::build(&runner), || python::build(&runner))?;
    node::build_remote_guest(&runner)?;
    cargo(&["test", "--workspace"]).args(arguments).run()
}

fn fuzz() -> Result<()> {
    for target in ["drain", "envelope", "framer", "names", "pipe", "recording", "rewriter"] {
        // The code is safe Rust, so no sanitizer is needed, and so no nightly toolchain.
        cargo(&[
            "fuzz",
            "run",
            "--sanitizer=none",
            target,
            "--",
            "-max_total_time=600",
            "-dict=fuzz/json.dict",
        ])
        .run()?;
    }
    Ok(())
}
