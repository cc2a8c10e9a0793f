//! `cargo xtask bench`: real processes, one client, contenders taking turns, and every answer checked.

pub(crate) mod first_starts;
mod others;
mod published;
pub(crate) mod pypi;
mod report;
mod scaling;
mod targets;
mod ten;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use serde_json::{Value, json};

pub(crate) use self::published::measure_isolated;
use self::report::Report;
use crate::client::Client;
use crate::interop;
use crate::shell::{Run, command, python_in, root, target_dir};

/// How many turns each contender gets at one kind of work.
const ROUNDS: usize = 10;

/// Everything that the measurements need, built.
struct Bench {
    work: PathBuf,
    runner: PathBuf,
    guests: PathBuf,
    natives: PathBuf,
}

/// A server, and what it puts before the names of its tools.
struct Contender {
    command: Command,
    prefix: &'static str,
}

/// Times, in order.
struct Times(Vec<Duration>);

type Part = fn(&Bench, &mut Report) -> Result<()>;

/// What has a target, by name.
const PARTS: [(&str, Part); 7] = [
    ("npm", published::measure),
    ("calls", targets::calls),
    ("starts", targets::starts),
    ("floods", targets::floods),
    ("http", targets::http),
    ("scaling", scaling::measure),
    ("search", others::searches),
];

/// With `targets_only`, it measures what has a target, and prints that instead of writing the docs.
pub(crate) fn run(targets_only: bool) -> Result<()> {
    let (bench, mut report) = (Bench::new(crate::dist::build_binary()?)?, Report::default());
    for (_, part) in PARTS {
        part(&bench, &mut report)?;
    }
    if targets_only {
        return Ok(());
    }
    others::measure(&bench, &mut report)?;
    pypi::measure(&bench.runner)?;
    first_starts::measure(&bench.runner)?;
    report.write(&root().join("docs"))
}

/// Prints the rows of one part, for any build of the runner.
pub(crate) fn run_part(name: &str, runner: &Path) -> Result<()> {
    let Some((_, part)) = PARTS.iter().find(|(known, _)| *known == name) else {
        bail!("the parts are {}", PARTS.map(|(name, _)| name).join(", "));
    };
    part(&Bench::new(runner.into())?, &mut Report::default())
}

impl Bench {
    fn new(runner: PathBuf) -> Result<Self> {
        let (work, natives) =
            (target_dir().join("interop"), interop::rmcp_target_dir().join("release"));
        crate::tools()?;
        interop::rmcp(&["build", "--release", "--bin", "native", "--bin", "floor"]).run()?;
        interop::typescript(&work)?;
        interop::python(&work)?;
        Ok(Self { runner, guests: crate::build_guests(&["test-guests"])?, natives, work })
    }

    /// In the order of the report's columns.
    fn contenders(&self) -> Result<[Contender; 5]> {
        let python = self.python(interop::source("python").join("native.py"));
        Ok([self.echo(&[])?, self.native("native"), self.node(), python, self.native("floor")])
    }

    /// The runner with its default settings, but for where it keeps things.
    fn serving(&self, guests: &[&Path], flags: &[&str]) -> Result<Contender> {
        let mut command = command(&self.runner);
        command
            .arg("serve")
            .args(guests)
            .args(flags)
            .envs([("XDG_CACHE_HOME", &self.work), ("XDG_DATA_HOME", &self.work)]);
        let mut contender = Contender { command, prefix: "echo__" };
        contender.quiet();
        let mut client = contender.connect()?;
        client.request("tools/list", json!({}))?;
        Ok(contender)
    }

    fn echo(&self, flags: &[&str]) -> Result<Contender> {
        self.serving(&[&root().join("tools/echo.wasm")], flags)
    }

    fn native(&self, name: &str) -> Contender {
        Contender::new(command(self.natives.join(name)), None)
    }

    fn node(&self) -> Contender {
        Contender::new(command("node"), Some(self.work.join("typescript/server.js")))
    }

    fn python(&self, script: PathBuf) -> Contender {
        Contender::new(python_in(&self.work.join("python")), Some(script))
    }

    /// A folder with `echo.wasm` and others that differ from it, and from each other, in a comment.
    fn many(&self, count: usize) -> Result<PathBuf> {
        let (folder, echo) =
            (self.work.join(format!("many-{count}")), fs::read(root().join("tools/echo.wasm"))?);
        fs::create_dir_all(&folder)?;
        for index in 0..count {
            let name = if index == 0 { "echo".into() } else { format!("g{index}") };
            let (path, guest) = (
                folder.join(name + ".wasm"),
                [&echo[..], b"\0\x05\x04", format!("{index:04}").as_bytes()].concat(),
            );
            if fs::read(&path).ok().as_ref() != Some(&guest) {
                fs::write(path, guest)?;
            }
        }
        println!("compiling {count} guests, unless they are cached");
        let mut list = command(&self.runner);
        list.envs([("XDG_CACHE_HOME", &self.work), ("XDG_DATA_HOME", &self.work)]);
        let listed = list.arg("list").arg(&folder).output()?;
        ensure!(listed.status.success(), "{}", String::from_utf8_lossy(&listed.stderr));
        Ok(folder)
    }
}

impl Contender {
    fn new(mut command: Command, script: Option<PathBuf>) -> Self {
        command.args(script);
        Self { command, prefix: "" }
    }

    fn quiet(&mut self) {
        self.command.stderr(std::process::Stdio::null());
    }

    fn connect(&mut self) -> Result<Client> {
        Client::connect(&mut self.command)
    }

    /// From spawning it to its first result.
    fn start(&mut self) -> Result<(Duration, Client)> {
        let began = Instant::now();
        let mut client = self.connect()?;
        echo(&mut client, self.prefix)?;
        Ok((began.elapsed(), client))
    }
}

impl Times {
    fn new(mut times: Vec<Duration>) -> Self {
        times.sort();
        Self(times)
    }

    fn percentile(&self, percent: usize) -> Duration {
        self.0[(self.0.len() - 1) * percent / 100]
    }

    fn median(&self) -> Duration {
        self.percentile(50)
    }
}

/// Has the contenders do `work` in turns, `each` times a turn, after a turn to warm up.
fn take_turns<const N: usize>(
    contenders: &mut [Contender; N],
    each: usize,
    work: impl Fn(&mut Client, &str) -> Result<Duration>,
) -> Result<[Times; N]> {
    let mut clients = contenders.iter_mut().map(Contender::connect).collect::<Result<Vec<_>>>()?;
    let mut times = [(); N].map(|()| Vec::new());
    for round in 0..=ROUNDS {
        for ((client, contender), times) in clients.iter_mut().zip(&*contenders).zip(&mut times) {
            let turn =
                (0..each).map(|_| work(client, contender.prefix)).collect::<Result<Vec<_>>>()?;
            times.extend(turn.into_iter().filter(|_| round > 0));
        }
    }
    Ok(times.map(Times::new))
}

fn expect(
    client: &mut Client,
    tool: &str,
    arguments: Value,
    is_right: impl Fn(&Value) -> bool,
) -> Result<Duration> {
    let (took, block) = client.timed_call(tool, arguments)?;
    ensure!(is_right(&block), "{tool} gave a wrong answer: {:.300}", block.to_string());
    Ok(took)
}

fn echo(client: &mut Client, prefix: &str) -> Result<Duration> {
    expect(client, &format!("{prefix}echo"), json!({ "text": "hello" }), |block| {
        block["text"] == "hello"
    })
}
