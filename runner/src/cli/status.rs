//! `runner status`.

use std::io::{self, Write};
use std::time::SystemTime;

use clap::Args;
use serde::Serialize;

use super::usage::{self, Usage};
use super::{FAILED, Result, doctor, log, needs, progress, say, warn};
use crate::app::{self, Role};
use crate::config::Config;
use crate::gateway::{self, Member};
use crate::grants::Need;
use crate::guest::Spec;
use crate::import::KnownServer;
use crate::packages::{Locked, Source};
use crate::plan::{self, Planner, Selection};
use crate::telemetry::history::{Entry, Reader};
use crate::text;
use crate::units::Elapsed;

/// How much is shown of why a call failed. `runner log` has the rest.
const REASON_LEN: usize = 200;

#[derive(Args)]
pub(super) struct Status {
    /// Only this guest
    guest: Option<String>,

    /// Print JSON
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    pub config: Config,
}

#[derive(Serialize)]
struct Report<'a> {
    name: &'a str,
    version: String,
    tools: usize,
    grants: Vec<String>,
    /// A phrase for each rule on which of its tools are published.
    tool_rules: Vec<String>,
    /// Each client that starts it, with its file.
    clients: Vec<String>,
    /// Whole sentences on what it does less here than natively, and on a newer release that cannot run.
    notes: Vec<String>,
    last_call: Option<&'a Entry>,
    /// Each completes the sentence "it ...".
    problems: Vec<String>,
}

impl Status {
    pub(super) async fn run(mut self) -> Result<u8> {
        self.config.guests.only.extend(self.guest.clone());
        let config = &self.config;
        let planner = Planner::new(config);
        let resolved = match planner.resolve(Selection::All(&[])) {
            Err(error @ plan::Error::NoGuests) if self.guest.is_none() => {
                warn(&[error.to_string()]);
                let file = planner.file_for(Selection::All(&[]));
                return self.show(&[], &usage::find(file.as_deref(), &[], &config.folders), &[]);
            }
            resolved => resolved?,
        };
        let plan = resolved.outside_the_client().keep_all();
        warn(&plan.warnings);
        // They are listed as they are, to be compared with the lock here.
        let unpinned =
            plan.specs.iter().map(|spec| Spec { descriptions: None, ..spec.clone() }.into());
        let gateway = app::start(config, unpinned.collect(), Role::Command { prefixed: true })?;
        progress::until_listed(&gateway).await;
        gateway.shut_down().await;

        let folder = config.folders.history()?;
        let history = log::read_all(&mut Reader::new(folder.clone()), &folder)?;
        let catalog = gateway.catalog();
        let catalog = catalog.borrow();
        let names: Vec<_> = plan.specs.iter().map(|spec| spec.sandbox.name.clone()).collect();
        let mut usages = usage::find(plan.config.as_deref(), &names, &config.folders);
        if !config.guests.only.is_empty() {
            // The entries of the other guests would seem to lack theirs.
            usages.iter_mut().for_each(|usage| usage.broken.clear());
        }
        let report =
            |spec| Some(self.report(spec, catalog.member(&spec.sandbox.name)?, &history, &usages));
        let reports: Vec<_> = plan.specs.iter().filter_map(report).collect();
        self.show(&reports, &usages, &plan.specs)
    }

    fn show(&self, reports: &[Report<'_>], usages: &[Usage], specs: &[Spec]) -> Result<u8> {
        let checks = if self.guest.is_none() { doctor::examine(specs) } else { Vec::new() };
        let mut out = io::stdout().lock();
        if self.json {
            let all =
                serde_json::json!({ "guests": reports, "clients": usages, "machine": checks });
            writeln!(out, "{}", text::printable_json(&all.to_string()))?;
        } else {
            reports.iter().try_for_each(|report| report.print(&mut out))?;
            if self.guest.is_none() {
                doctor::print(&checks, &mut out)?;
                usages.iter().flat_map(|usage| &usage.broken).try_for_each(|fault| say(fault))?;
                usages.iter().try_for_each(say_what_is_outside)?;
            }
        }
        let is_well = reports.iter().all(|report| report.problems.is_empty())
            && usages.iter().all(|usage| usage.broken.is_empty())
            && !checks.iter().any(doctor::Check::stops_a_guest);
        Ok(if is_well { 0 } else { FAILED })
    }

    fn report<'a>(
        &self,
        spec: &'a Spec,
        member: &Member,
        history: &'a [Entry],
        usages: &[Usage],
    ) -> Report<'a> {
        let (name, grants) = (&spec.sandbox.name, &spec.sandbox.grants);
        let mut problems = Vec::new();
        if let gateway::Status::Failed(failure) = &member.status {
            let report = failure.report();
            problems.push(report.strip_prefix(&format!("{name}: ")).unwrap_or(&report).into());
        } else {
            problems.extend(spec.unreviewed(&member.described_for(spec)));
            if let Ok(image) = needs::image(spec, &self.config.folders) {
                problems.extend(Need::missing_variables(
                    image.needs(),
                    grants,
                    &spec.sandbox.advice,
                ));
            }
        }
        let is_call = |entry: &&Entry| entry.guest == *name && !entry.name.is_empty();
        let locked = match &spec.source {
            Source::Package(package) => package.locked.as_deref(),
            Source::File(_) | Source::Remote(_) => None,
        };
        Report {
            name,
            version: spec.source.title(locked),
            tools: member.tools().count(),
            grants: grants.describe(),
            tool_rules: spec.tools.describe(),
            clients: usages
                .iter()
                .filter(|usage| usage.guests.contains(name))
                .map(|usage| format!("{}, in {}", usage.client, usage.file.display()))
                .collect(),
            notes: KnownServer::find(&spec.source)
                .and_then(|known| known.warning.clone())
                .into_iter()
                .chain(locked.and_then(Locked::held_back))
                .collect(),
            last_call: history.iter().rfind(is_call),
            problems,
        }
    }
}

impl Report<'_> {
    fn print(&self, out: &mut impl Write) -> io::Result<()> {
        let plural = if self.tools == 1 { "" } else { "s" };
        let heading = format!("{}: {}, with {} tool{plural}", self.name, self.version, self.tools);
        writeln!(out, "{}", text::printable(&heading))?;
        let mut rows = |label: &str, lines: Vec<String>| {
            let labels = [label].into_iter().chain(std::iter::repeat(""));
            let lines = labels.zip(lines.iter().flat_map(|text| text.lines()));
            lines.into_iter().try_for_each(|(label, line)| {
                writeln!(out, "  {label:11}{}", text::printable(line))
            })
        };
        rows(
            "grants",
            if self.grants.is_empty() { vec!["none".into()] } else { self.grants.clone() },
        )?;
        rows("tools", self.tool_rules.clone())?;
        rows("clients", self.clients.clone())?;
        rows("note", self.notes.clone())?;
        rows("last used", self.last_call.map_or(vec!["no call is recorded".into()], describe))?;
        rows("wrong", self.problems.clone())
    }
}

fn say_what_is_outside(usage: &Usage) -> io::Result<()> {
    let Usage { client, file, outside, problem, .. } = usage;
    match problem {
        Some(problem) => say(&format!("The servers of {client} are not known: {problem}.")),
        None if outside.is_empty() => Ok(()),
        None => say(&format!(
            "Outside the sandbox, {client} still runs {}, from {}.",
            outside.join(", "),
            file.display()
        )),
    }
}

fn describe(call: &Entry) -> Vec<String> {
    let ago = call.arrived().and_then(|time| SystemTime::now().duration_since(time).ok());
    let mut lines = vec![format!(
        "{} ago: {}, {}",
        Elapsed(ago.unwrap_or_default()),
        log::subject(call),
        call.outcome
    )];
    if !call.reason.is_empty() {
        let words: Vec<_> = call.reason.split_whitespace().collect();
        lines.push(text::abridged(&words.join(" "), REASON_LEN).into());
    }
    lines.extend(call.troubles());
    lines
}
