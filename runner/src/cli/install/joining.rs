//! What becomes of the entry that a client has already.

use std::collections::BTreeSet;
use std::path::Path;

use super::line::{Argument, GUEST, Line, PATHS};
use crate::cli::Result;
use crate::clients::Document;
use crate::config::unicode;
use crate::plan::{Plan, Selection};

pub(super) struct Joined {
    pub line: Line,
    /// The guests of the old entry that are still served, and were not asked for again.
    pub kept: Vec<String>,
    /// A phrase for each thing that the old entry had, and this does not.
    pub gone: Vec<String>,
}

/// `new` is added to `old`, unless it has all of the same guests or `replaces` says not to.
pub(super) fn join(old: &Line, new: Line, replaces: bool) -> Result<Joined> {
    const ADVICE: &str =
        "give --replace to do without what the entry has now, or choose another --name";
    let mut old = old.clone();
    let plan = old.plan();
    if !replaces && let Err(error) = &plan {
        return Err(format!("the entry that is there cannot be added to: {error}; {ADVICE}").into());
    }
    let old_guests = plan.as_ref().map(names).unwrap_or_default();
    // With no path, it served the user's own guests unasked.
    if let Some(config) =
        plan.ok().and_then(|plan| plan.config).filter(|_| old.value("config").is_none())
    {
        old.push("config", unicode(&config)?);
    }
    let new_guests = names(&new.plan()?);
    let kept: Vec<_> = old_guests.difference(&new_guests).filter(|_| !replaces).cloned().collect();
    let line = if kept.is_empty() {
        new
    } else if old.value("config").zip(new.value("config")).is_some_and(|(old, new)| old != new) {
        return Err(format!("the entry that is there has another --config; {ADVICE}").into());
    } else {
        let mut present = old.clone();
        present.0.retain(|argument| argument.name != PATHS || matches_a_guest(argument));
        let is_added = |name: &String| old_guests.contains(name);
        present.0.retain(|argument| argument.name != GUEST || argument.value.iter().all(is_added));
        present.joined(&old_guests, &new, &new_guests)
    };
    let guests = names(&line.plan().map_err(|error| format!("{error}; {ADVICE}"))?);
    if let Some(extra) =
        guests.iter().find(|it| !old_guests.contains(*it) && !new_guests.contains(*it))
    {
        return Err(format!(
            "joined to the entry that is there, this would serve `{extra}` too; {ADVICE}"
        )
        .into());
    }
    Ok(Joined { gone: gone(&old, &old_guests, &line, &guests), line, kept })
}

/// The guests of `line` that have an entry of their own beside `name`, as imported ones do.
pub(super) fn served_twice(document: &Document, name: &str, line: &Line) -> Result<Vec<String>> {
    let guests = names(&line.plan()?);
    let others = document.servers().into_iter().filter(|server| server.name() != name);
    let lines = others.filter_map(|server| Line::parse(&server.args()));
    let named = lines.flat_map(|other| other.0).filter(|argument| argument.name == GUEST);
    let named: BTreeSet<_> = named.filter_map(|argument| argument.value).collect();
    Ok(guests.intersection(&named).cloned().collect())
}

fn gone(
    old: &Line,
    old_guests: &BTreeSet<String>,
    new: &Line,
    guests: &BTreeSet<String>,
) -> Vec<String> {
    let secrets = old.secrets();
    let show = |argument: &Argument| secrets.mask(&argument.words().join(" ")).into_owned();
    let common =
        old.0.iter().filter(|it| !it.is_for_guests() && it.name != GUEST && !new.0.contains(it));
    let mut gone: Vec<_> = common.map(show).collect();
    for guest in old_guests {
        if !guests.contains(guest) {
            gone.push(format!("the guest `{guest}`"));
            continue;
        }
        let now = new.settings_of(guest);
        let lost = old.settings_of(guest).into_iter().filter(|setting| !now.contains(setting));
        gone.extend(lost.map(|setting| format!("{} for `{guest}`", show(&setting))));
    }
    gone
}

fn matches_a_guest(path: &Argument) -> bool {
    let path = Path::new(path.value.as_deref().unwrap_or_default()).to_owned();
    matches!(Selection::to_show(&[path]), Selection::All(_))
}

fn names(plan: &Plan) -> BTreeSet<String> {
    plan.specs.iter().map(|spec| spec.sandbox.name.clone()).collect()
}
