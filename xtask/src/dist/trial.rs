//! Installs each download outside the checkout, and uses it with no Rust and no C compiler.

use std::env::consts::EXE_SUFFIX;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use super::packing::Downloads;
use crate::shell::{NPM, Run, command};

/// For the first server from npm, with its download.
const MAX_FIRST_ADD_SECONDS: f64 = 30.0;

/// A user's machine: an empty folder, and a `PATH` with Node.js, uv and Python on it.
struct Machine {
    home: TempDir,
    path: OsString,
}

pub(super) fn try_each(downloads: &Downloads) -> Result<()> {
    let machine = Machine::new()?;
    fs::copy(&downloads.archive, machine.at("archive.tar.gz"))?;
    let unpack = ["-xzf", "archive.tar.gz", "--strip-components=1"];
    command("tar").current_dir(&machine.home).args(unpack).run()?;
    machine.try_out("the archive", &machine.at(&format!("runner{EXE_SUFFIX}")))?;

    let machine = Machine::new()?;
    let mut uv = machine.command("uv");
    uv.env("UV_TOOL_DIR", machine.at("tools")).env("UV_TOOL_BIN_DIR", machine.at("bin"));
    uv.args(["tool", "install", "--quiet"]).arg(&downloads.wheel).run()?;
    machine.try_out("the wheel", &machine.at(&format!("bin/runner{EXE_SUFFIX}")))?;

    let machine = Machine::new()?;
    let mut npm = machine.command(NPM);
    npm.args(["install", "--global", "--offline", "--prefix"]).arg(machine.at("npm"));
    npm.args(&downloads.npm).read()?;
    let launcher = if cfg!(windows) { "npm/runner.cmd" } else { "npm/bin/runner" };
    machine.try_out("the npm packages", &machine.at(launcher))
}

impl Machine {
    fn new() -> Result<Self> {
        let home = tempfile::tempdir()?;
        let python = command("uv").args(["python", "find"]).read()?;
        let mut programs = vec![PathBuf::from(python)];
        for name in [&format!("node{EXE_SUFFIX}"), NPM, &format!("uv{EXE_SUFFIX}")] {
            programs
                .push(crate::shell::find(name).with_context(|| format!("{name} was not found"))?);
        }
        let machine = Self { path: path_with_only(&programs, home.path())?, home };
        for compiler in ["cargo", "rustc", "cc", "gcc", "clang", "cl"] {
            let mut folders = std::env::split_paths(&machine.path);
            let is_there = folders.any(|it| it.join(format!("{compiler}{EXE_SUFFIX}")).exists());
            ensure!(!is_there, "{compiler} cannot be kept off the PATH");
        }
        Ok(machine)
    }

    fn try_out(&self, download: &str, program: &Path) -> Result<()> {
        let run = |line: &str| {
            let mut runner = self.command(program);
            runner.args(line.split(' ')).arg("--cache-dir=cache");
            if line != "samples" {
                runner.args(["--config=conf/runner.toml", "--data-dir=data"]);
            }
            runner.read()
        };
        let timed = |line: &str| {
            let began = Instant::now();
            run(line).map(|_| began.elapsed().as_secs_f64())
        };
        let from_npm = timed("add npm:@modelcontextprotocol/server-memory")?;
        ensure!(
            from_npm < MAX_FIRST_ADD_SECONDS,
            "the first npm server took {from_npm:.0} s to add"
        );
        ensure!(run("call memory read_graph")?.contains("entities"));
        let from_pypi = timed("add pypi:mcp-server-time")?;
        ensure!(run("call time get_current_time timezone=Asia/Tokyo")?.contains("+09:00"));
        for guest in ["memory", "time"] {
            let mut list = self.command(program);
            list.args(["list", guest, "--log-level=info", "--cache-dir=empty-cache"]);
            let listed = list.args(["--config=conf/runner.toml", "--data-dir=data"]).output()?;
            let log = String::from_utf8_lossy(&listed.stderr);
            ensure!(log.contains("unpacked its machine code"), "{guest} was compiled: {log}");
        }
        ensure!(run("samples")?.lines().count() == crate::TOOLS.len());
        ensure!(run("call tools/echo.wasm echo text=hello")? == "hello");
        ensure!(contains_file(self.home.path(), "THIRD-PARTY.txt")?, "the licences are missing");
        println!(
            "ok: from {download}, the first npm server took {from_npm:.0} s to add, and the first from PyPI {from_pypi:.0} s"
        );
        Ok(())
    }

    fn at(&self, path: &str) -> PathBuf {
        self.home.path().join(path)
    }

    /// The package managers keep their settings, but have nothing cached.
    fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = command(program);
        command.current_dir(&self.home).env("PATH", &self.path);
        command
            .env("npm_config_cache", self.at("npm-cache"))
            .env("UV_CACHE_DIR", self.at("uv-cache"));
        command
    }
}

/// Here the programs may share a folder with a compiler, so they are linked into one of their own.
#[cfg(unix)]
fn path_with_only(programs: &[PathBuf], home: &Path) -> Result<OsString> {
    let folder = home.join("programs");
    fs::create_dir(&folder)?;
    for program in programs {
        let link = folder.join(program.file_name().unwrap_or_default());
        std::os::unix::fs::symlink(fs::canonicalize(program)?, link)?;
    }
    Ok(folder.into())
}

#[cfg(windows)]
fn path_with_only(programs: &[PathBuf], _: &Path) -> Result<OsString> {
    Ok(std::env::join_paths(programs.iter().filter_map(|program| program.parent()))?)
}

fn contains_file(folder: &Path, name: &str) -> Result<bool> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let is_installed = entry.file_type()?.is_dir() && entry.file_name() != "uv-cache";
        if entry.file_name() == name || is_installed && contains_file(&entry.path(), name)? {
            return Ok(true);
        }
    }
    Ok(false)
}
