//! `runner check`.

use std::collections::BTreeSet;
use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;

use clap::{ArgMatches, Args};

use super::progress::{self, StatusLine};
use super::{FAILED, Result, arguments, warn};
use crate::check::html::Page;
use crate::check::text::Text;
use crate::check::{Host, Plan, Report};
use crate::config::{self, Folders};
use crate::flags::GuestFlags;
use crate::grants::Grants;
use crate::json::{Json, Object};
use crate::lab::{Loader, Outcome, Scenario};
use crate::pipe::PROFILES;
use crate::plan::{Planner, Selection};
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
        let scenario = guest.scenario().seed(self.seed).settings(spec.sandbox);
        let scenario = self.fuel.into_iter().fold(scenario, Scenario::fuel);
        let changing = self.tools_with_effects(&scenario)?;
        drop(status);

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

    /// Of the tools to call, those that do not say that they only read.
    ///
    /// A misspelt tool is an error: it would be refused under every host, and look like a clean result.
    fn tools_with_effects(&self, listing: &Scenario) -> Result<BTreeSet<&str>> {
        let mut called: BTreeSet<&str> = self.call.iter().map(String::as_str).collect();
        let run = (!called.is_empty()).then(|| listing.run());
        let Some(run) = run.filter(|run| run.outcome() == Outcome::Completed) else {
            return Ok(called);
        };
        let mut names = Vec::new();
        for tool in run.tools.iter().filter_map(|tool| Object::parse(tool).ok()) {
            let Some(name) = tool.string("name") else { continue };
            if tool.object("annotations").is_some_and(|it| it.flag("readOnlyHint")) {
                called.remove(&*name);
            }
            names.push(name);
        }
        match self.call.iter().find(|tool| !names.contains(tool)) {
            Some(tool) => Err(super::no_such_tool(&self.guest, tool, &names)),
            None => Ok(called),
        }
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
    if io::stdin().is_terminal() && io::stderr().is_terminal() {
        write!(io::stderr(), "Go on? [y/N] ")?;
        let mut answer = String::new();
        io::stdin().read_line(&mut answer)?;
        if !matches!(&*answer.trim().to_lowercase(), "y" | "yes") {
            return Err("no tool was called".into());
        }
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
