//! Published PyPI servers against the same packages on CPython, and a call after an edit.

use std::fs;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use serde_json::Value;

use super::published::{compare_memory, race, race_starts, serving};
use super::report::{Target, machine, table, time};
use super::{Contender, Times, expect, take_turns};
use crate::client::Client;
use crate::process::time_of_children;
use crate::shell::{Run, command, root, target_dir};
use crate::{manual, node, python};

struct Server {
    name: &'static str,
    version: &'static str,
    /// The SDK that it is to run on.
    sdk: &'static str,
    tool: &'static str,
    arguments: &'static str,
    /// Some text of the answer.
    expected: &'static str,
}

const SERVERS: [Server; 2] = [
    Server {
        name: "time",
        version: "2026.10.19",
        sdk: "mcp==2.4.1",
        tool: "get_current_time",
        arguments: r#"{"timezone":"Asia/Tokyo"}"#,
        expected: "+09:00",
    },
    Server {
        name: "sqlite",
        version: "2025.4.25",
        sdk: "mcp==1.30.0",
        tool: "read_query",
        arguments: r#"{"query":"SELECT 6 * 7"}"#,
        expected: "42",
    },
];

const EDITS: usize = 5;

/// Fetches, has [`measure_isolated`] run with no network, and writes the manual's table.
pub(crate) fn measure(runner: &Path) -> Result<()> {
    let folder = target_dir().join("interop/pypi");
    for Server { name, version, sdk, .. } in SERVERS {
        let (package, environment) = (format!("mcp-server-{name}=={version}"), folder.join(name));
        command("uv")
            .args(["venv", "-q", "--clear", "--python", python::VERSION])
            .arg(&environment)
            .run()?;
        let install =
            ["pip", "install", "-q", "--only-binary=:all:", "--compile-bytecode", &package, sdk];
        command("uv").args(install).arg("--python").arg(environment).run()?;
        let inspect = ["inspect", &format!("pypi:{package}"), "--with", sdk];
        command(runner).args(inspect).args(node::folder_flags()).read()?;
    }
    let mut ourselves = node::isolated(std::env::current_exe()?);
    let rows = ourselves.args(["bench", "--pypi-isolated"]).arg(runner).arg(&folder).read()?;
    let edits = [
        edit_and_call(runner, &folder, ("Python", "pypi", "server.py", "#"))?,
        edit_and_call(runner, &folder, ("TypeScript", "npm", "src/tools.ts", "//"))?,
    ];
    let rows: Vec<_> = rows.lines().map(String::from).chain(edits).collect();
    println!("{}", rows.join("\n"));
    let table = table("Work | runner | CPython | The runner's", &rows);
    let table = format!("Taken on {}.\n\n{table}", machine()?);
    manual::fill(&root().join("docs/performance.md"), "bench --pypi", &table)
}

/// Prints its rows.
pub(crate) fn measure_isolated(runner: &Path, folder: &Path) -> Result<()> {
    for Server { name, version, sdk, tool, arguments, expected } in SERVERS {
        let arguments: Value = arguments.parse()?;
        let call = |client: &mut Client, _: &str| {
            let is_right = |it: &Value| it["text"].as_str().is_some_and(|it| it.contains(expected));
            expect(client, tool, arguments.clone(), is_right)
        };
        let launcher = folder.join(format!("{name}/bin/mcp-server-{name}"));
        let mut both = [serving(runner, folder), Contender::new(command(launcher), None)];
        let package = format!("pypi:mcp-server-{name}@{version}");
        both[0].command.args(["--no-prefix", &package, "--with", sdk]);
        both[1].command.current_dir(folder);
        both[1].quiet();

        let held = race_starts(name, &mut both, call)?;
        race(&format!("{name}: small call"), &take_turns(&mut both, 100, call)?, 2.2);
        compare_memory(name, held, 0.8);
    }
    Ok(())
}

/// Returns a row with the processor time of `runner call` on a new project that has just been changed.
fn edit_and_call(
    runner: &Path,
    folder: &Path,
    (language, prefix, file, comment): (&str, &str, &str, &str),
) -> Result<String> {
    let project = crate::templates::create(runner, folder, &language.to_lowercase())?;
    let mut call = command(runner);
    call.args(["call", &format!("{prefix}:{}", project.display()), "repeat", "text=a", "times=2"]);
    call.args(node::folder_flags()).read()?;
    let edit = |number: usize| -> Result<Duration> {
        let source = fs::read_to_string(project.join(file))?;
        fs::write(project.join(file), format!("{source}{comment} {number}\n"))?;
        let before = time_of_children()?;
        call.read()?;
        Ok(time_of_children()? - before)
    };
    let took = Times::new((0..EDITS).map(edit).collect::<Result<_>>()?).median();
    let target = Target::at_most(took.as_secs_f64(), Some(3.0), " s");
    Ok(format!("| {language} project: a call after an edit | {} | | {target} |", time(took)))
}
