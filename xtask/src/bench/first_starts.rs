//! What the first server costs on a new machine, and how soon all the tested servers start after that.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::published::script_of;
use super::report::{Target, machine, table, time};
use super::{Times, expect};
use crate::client::Client;
use crate::process::time_of_children;
use crate::shell::{NPM, Run, command, root};
use crate::{manual, node, python, servers};

const ROUNDS: usize = 3;

struct Server {
    registry: &'static str,
    package: &'static str,
    tool: &'static str,
    arguments: &'static str,
    /// Some text of the answer.
    expected: &'static str,
    /// Fetches it into a folder as npx or uvx would, and returns what starts it with no network.
    install: fn(&str, &Path) -> Result<Command>,
    target: f64,
}

const SERVERS: [Server; 2] = [
    Server {
        registry: "PyPI",
        package: "mcp-server-time@2026.10.19",
        tool: "get_current_time",
        arguments: r#"{"timezone":"Asia/Tokyo"}"#,
        expected: "+09:00",
        install: install_with_uv,
        target: 3.0,
    },
    Server {
        registry: "npm",
        package: "@modelcontextprotocol/server-memory@2026.8.31",
        tool: "read_graph",
        arguments: "{}",
        expected: "entities",
        install: install_with_npm,
        target: 1.5,
    },
];

/// Writes the manual's table. `runner` is the binary of a download.
pub(crate) fn measure(runner: &Path) -> Result<()> {
    let warm = servers::time_starts(runner)?;
    println!("{warm}");
    let first = first_rows(runner)?;
    let rows: Vec<&str> = warm.lines().chain(first.iter().map(String::as_str)).collect();
    let table = table("Work | runner | Native | The runner's", &rows);
    let table = format!("Taken on {}.\n\n{table}", machine()?);
    manual::fill(&root().join("docs/performance.md"), "bench --starts", &table)
}

/// Prints them too.
pub(crate) fn first_rows(runner: &Path) -> Result<Vec<String>> {
    let mut rows = Vec::new();
    for server in &SERVERS {
        let ours = median_cost(|home| server.call_in_runners(1, runner, home))?;
        let native = median_cost(|home| server.call_natively(home))?;
        let ten = median_cost(|home| server.call_in_runners(10, runner, home))?;
        let registry = server.registry;
        let ratio = Target::at_most(ours.div_duration_f64(native), Some(server.target), "x");
        let (one, native) = (time(ours), time(native));
        rows.push(format!(
            "| First server from {registry}, processor time | {one} | {native} | {ratio} |"
        ));
        let ratio = Target::at_most(ten.div_duration_f64(ours), Some(1.5), "x one");
        rows.push(format!("| The same in ten runners at once | {} | | {ratio} |", time(ten)));
    }
    println!("{}", rows.join("\n"));
    Ok(rows)
}

/// The processor time of the programs that `work` runs in a new, empty folder.
fn median_cost(work: impl Fn(&Path) -> Result<()>) -> Result<Duration> {
    let once = |_| {
        let (home, before) = (tempfile::tempdir()?, time_of_children()?);
        work(home.path())?;
        Ok(time_of_children()? - before)
    };
    Ok(Times::new((0..ROUNDS).map(once).collect::<Result<_>>()?).median())
}

impl Server {
    fn call_in_runners(&self, count: usize, runner: &Path, home: &Path) -> Result<()> {
        let source = format!("{}:{}", self.registry.to_lowercase(), self.package);
        let mut call = with_nothing_cached(runner, home);
        call.args(["call", &source, self.tool, self.arguments]);
        call.envs([("XDG_CACHE_HOME", home.join("cache")), ("XDG_DATA_HOME", home.join("data"))]);
        call.stdout(Stdio::piped()).stderr(Stdio::piped());
        for runner in (0..count).map(|_| call.spawn()).collect::<Vec<_>>() {
            let output = runner?.wait_with_output()?;
            let is_right = String::from_utf8_lossy(&output.stdout).contains(self.expected);
            ensure!(is_right, "{}", String::from_utf8_lossy(&output.stderr));
        }
        Ok(())
    }

    fn call_natively(&self, home: &Path) -> Result<()> {
        let mut server = (self.install)(self.package, home)?;
        let mut client = Client::connect(server.stderr(Stdio::null()))?;
        client.request("tools/list", json!({}))?;
        let is_right =
            |block: &Value| block["text"].as_str().is_some_and(|text| text.contains(self.expected));
        expect(&mut client, self.tool, self.arguments.parse()?, is_right).map(drop)
    }
}

fn install_with_uv(package: &str, home: &Path) -> Result<Command> {
    let uv = || with_nothing_cached("uv", home);
    uv().args(["venv", "--quiet", "--no-project", "--python", python::VERSION]).run()?;
    uv().args(["pip", "install", "--quiet", "--only-binary=:all:", &package.replace('@', "==")])
        .run()?;
    let name = package.split('@').next().unwrap_or(package);
    Ok(node::isolated(home.join(".venv/bin").join(name)))
}

fn install_with_npm(package: &str, home: &Path) -> Result<Command> {
    std::fs::write(home.join("package.json"), "{}")?;
    let install = ["install", "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"];
    with_nothing_cached(NPM, home).args(install).arg(package).read()?;
    let mut node = node::isolated("node");
    node.arg(script_of(home, package)?);
    Ok(node)
}

fn with_nothing_cached(program: impl AsRef<std::ffi::OsStr>, home: &Path) -> Command {
    let mut command = command(program);
    command.current_dir(home).env("npm_config_cache", home.join("npm-cache"));
    command.env("UV_CACHE_DIR", home.join("uv-cache"));
    command
}
