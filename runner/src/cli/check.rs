//! `runner check`.

use std::collections::BTreeSet;
use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;

use clap::{ArgMatches, Args};
use serde_json::json;

use super::progress::{self, StatusLine};
use super::{FAILED, Result, approval, arguments, prompt, warn};
use crate::check::html::Page;
use crate::check::text::Text;
use crate::check::{Host, Plan, Report};
use crate::config::{self, Folders};
use crate::flags::GuestFlags;
use crate::gateway::Clearance;
use crate::grants::Grants;
use crate::guest::Spec;
use crate::json::Json;
use crate::lab::{Loader, Outcome, Scenario};
use crate::pipe::PROFILES;
use crate::plan::{Planner, Selection};
use crate::protocol::List;
use crate::protocol::schema::Definition;
use crate::units::Size;

#[derive(Args)]
pub(super) struct Check {
    /// The guest: npm:NAME, pypi:NAME, a .wasm file, or the name that it was added under
    guest: PathBuf,

    /// Call this tool too. Repeat it for several calls, which are made in order
    #[arg(long, value_name = "TOOL")]
    call: Vec<String>,

    /// The arguments of the --call before it, as a JSON object
    #[arg(long, value_name = "JSON")]
    args: Vec<String>,

    /// Try only this kind of host. May be repeated
    #[arg(long)]
    reader: Vec<Host>,

    /// Try only this capacity: linux, macos, windows, sync or a size. May be repeated
    #[arg(long, value_name = "PROFILE", value_parser = config::parse_pipe)]
    pipe: Vec<usize>,

    /// Print the report as JSON, the same on every run
    #[arg(long)]
    json: bool,

    /// Also write the report as a page, with a timeline of each run
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,

    /// Chooses chunk sizes, the order of steps and the guest's random numbers
    #[arg(long, default_value_t = 0)]
    seed: u64,

    /// About how many instructions each run may take [default: 10000000000]
    #[arg(long)]
    fuel: Option<u64>,

    #[command(flatten)]
    flags: GuestFlags<false>,

    #[command(flatten)]
    folders: Folders,
}

impl Check {
    /// `matches` are this subcommand's own, which know where each argument stood.
    pub(super) fn run(&self, matches: &ArgMatches) -> Result<u8> {
        let planner = Planner::with_folders(&self.flags.settings, &self.folders);
        let mut plan = planner.resolve(Selection::One(&self.guest))?.require_all()?;
        warn(&plan.warnings);
        let (spec, calls) = (plan.specs.remove(0), self.calls(matches)?);
        if let Some(tool) = self.call.iter().find(|tool| !spec.tools.permits(tool)) {
            return Err(format!(
                "the tool `{tool}` is not allowed by --allow-tool and --deny-tool"
            )
            .into());
        }
        let name = spec.sandbox.name.clone();
        let cache = self.folders.open_cache();
        let image = progress::showing(|progress| {
            self.folders.packages().image(&spec.source, cache.as_ref(), progress)
        })?;
        spec.check_pin(&image.binary)?;
        let mut status = status_at_terminal();
        status(&format!("compiling {name}"));
        let guest = Loader::new().load_image(&image, &spec.sandbox, cache)?;
        spec.check_pin(&guest.program.binary)?;
        let grants = spec.sandbox.grants.clone();
        let scenario = guest.scenario().seed(self.seed).settings(spec.sandbox.clone());
        let scenario = self.fuel.into_iter().fold(scenario, Scenario::fuel);
        let called = self.called_tools(&scenario)?;
        drop(status);
        for (tool, (_, arguments)) in called.iter().zip(&calls) {
            require_approval(&spec, tool, arguments)?;
        }
        let changing = called.iter().filter(|tool| !tool.is_read_only());
        let changing = changing.map(|tool| tool.name.as_str()).collect();

        let scenario = calls
            .into_iter()
            .fold(scenario, |scenario, (tool, arguments)| scenario.call_with(tool, arguments));
        let plan = Plan {
            guest: name,
            scenario,
            calls: self.call.clone(),
            hosts: self.hosts(),
            pipes: self.pipes(),
        };
        announce_effects(&changing, plan.runs(), &grants)?;
        let report = Report::new(plan, status_at_terminal());

        match self.json {
            true => writeln!(io::stdout(), "{:#}", report.to_json())?,
            false => write!(io::stdout(), "{}", Text(&report))?,
        }
        if let Some(path) = self.report.as_deref().map(config::expand_home) {
            let written = std::fs::write(&path, Page(&report).to_string());
            written.map_err(|error| format!("cannot write {}: {error}", path.display()))?;
        }
        Ok(if report.has_passed() { 0 } else { FAILED })
    }

    /// Pairs each `--args` with the `--call` before it.
    fn calls(&self, matches: &ArgMatches) -> Result<Vec<(&str, Json)>> {
        let positions = |name| matches.indices_of(name).into_iter().flatten();
        let mut given = self.call.iter().map(|_| None).collect::<Vec<_>>();
        for (text, at) in self.args.iter().zip(positions("args")) {
            let call = positions("call").take_while(|&call| call < at).count().checked_sub(1);
            if call.is_none_or(|call| given[call].replace(arguments::object(text)).is_some()) {
                return Err("each --args must follow its own --call".into());
            }
        }
        let given = given.into_iter().map(|arguments| arguments.unwrap_or(Ok(Json::literal("{}"))));
        self.call
            .iter()
            .zip(given)
            .map(|(tool, arguments)| Ok((tool.as_str(), arguments?)))
            .collect()
    }

    /// The tool of each call. If the guest cannot list them, none is known to be read-only.
    ///
    /// A misspelt tool is an error: it would be refused under every host, and look like a clean result.
    fn called_tools(&self, listing: &Scenario) -> Result<Vec<Definition>> {
        let run = (!self.call.is_empty()).then(|| listing.run());
        let listed = match run.filter(|run| run.outcome() == Outcome::Completed) {
            Some(run) => run.tools,
            None => {
                let unmarked = |name| Json::of(&json!({ "name": name, "inputSchema": {} }));
                self.call.iter().map(unmarked).collect()
            }
        };
        let listed = listed.iter().filter_map(|tool| Definition::new(List::Tools, tool).ok());
        let listed: Vec<_> = listed.collect();
        let find = |name: &String| {
            listed.iter().find(|tool| tool.name == *name).cloned().ok_or_else(|| {
                let names: Vec<_> = listed.iter().map(|tool| tool.name.clone()).collect();
                super::no_such_tool(&self.guest, name, &names)
            })
        };
        self.call.iter().map(find).collect()
    }

    fn hosts(&self) -> Vec<Host> {
        Host::ALL
            .iter()
            .copied()
            .filter(|host| self.reader.is_empty() || self.reader.contains(host))
            .collect()
    }

    fn pipes(&self) -> Vec<(String, usize)> {
        let name = |capacity: usize| {
            let profile = PROFILES.iter().find(|profile| profile.1 == capacity);
            (
                profile
                    .map_or_else(|| Size(capacity as u64).to_string(), |profile| profile.0.into()),
                capacity,
            )
        };
        let all = PROFILES.map(|profile| profile.1);
        (if self.pipe.is_empty() { &all[..] } else { &self.pipe })
            .iter()
            .copied()
            .map(name)
            .collect()
    }
}

fn require_approval(spec: &Spec, tool: &Definition, arguments: &Json) -> Result<()> {
    if spec.tools.hides(tool) {
        return Err(format!("--hide-writes leaves out the tool `{}`", tool.name).into());
    }
    match approval::clear(spec, tool, Some(arguments))? {
        Clearance::Refused { cause, .. } => Err(format!("{} {cause}", spec.sandbox.name).into()),
        _ => Ok(()),
    }
}

/// The lab simulates the pipes, but granted hosts and folders are the real ones.
fn announce_effects(tools: &BTreeSet<&str>, runs: usize, grants: &Grants) -> Result<()> {
    let reach = match (!grants.hosts.is_empty(), grants.folders.iter().any(|it| it.writable)) {
        (true, true) => "its hosts and its writable folders",
        (true, false) => "its hosts",
        (false, true) => "its writable folders",
        (false, false) => return Ok(()),
    };
    if tools.is_empty() {
        return Ok(());
    }
    let warning = |tool| {
        format!(
            "`{tool}` is not marked read-only, and will be called {runs} times with real access to \
             {reach}; --reader and --pipe make that fewer"
        )
    };
    warn(&tools.iter().map(warning).collect::<Vec<_>>());
    if prompt::is_possible() && !prompt::confirm("Go on?")? {
        return Err("no tool was called".into());
    }
    Ok(())
}

/// The line is cleared when this is dropped.
fn status_at_terminal() -> impl FnMut(&str) {
    let mut line = io::stderr().is_terminal().then(StatusLine::new);
    move |status| {
        if let Some(line) = &mut line {
            line.show(status);
        }
    }
}
