//! The words in which `runner import` says what becomes of each server.

use std::io;

use super::say;
use crate::clients::Server;
use crate::import::{Candidate, Doubt, Stays, Undone};

pub(super) fn label(server: &Server) -> String {
    match server.project() {
        Some(project) => format!("`{}` of {project}", server.name()),
        None => format!("`{}`", server.name()),
    }
}

pub(super) fn stays(label: &str, reason: &Stays) -> io::Result<()> {
    let sentence = format!("{label} stays, since {}.", reason.to_string().trim_end_matches('.'));
    let mut lines = sentence.lines();
    say(lines.next().unwrap_or_default())?;
    lines.try_for_each(|line| say(&format!("  {line}")))
}

/// `will_ask` says that the user is about to be asked whether it is to move.
pub(super) fn in_doubt(candidate: &Candidate, will_ask: bool) -> io::Result<()> {
    let label = label(&candidate.server);
    let Some((first, others)) = candidate.findings.doubts.split_first() else { return Ok(()) };
    say(&format!("{label} {}, since {first}.", if will_ask { "may not work" } else { "stays" }))?;
    others.iter().try_for_each(|doubt| say(&format!("  Also, {doubt}.")))?;
    let (name, title) = (candidate.server.name(), &candidate.title);
    if will_ask {
        say(&format!("  If it moves, {title}:"))?;
    } else {
        let is_guessed = candidate.findings.doubts.iter().any(Doubt::needs_consent);
        let consent = if is_guessed { ", and --accept-guesses" } else { "" };
        say(&format!("  To grant it more, give this command --for {name} and then the flags."))?;
        say(&format!(
            "  To move it all the same, give this command its name, {name}{consent}. Then {title}:"
        ))?;
    }
    details(candidate).iter().try_for_each(|line| say(&format!("    {line}")))
}

pub(super) fn can_move(candidate: &Candidate) -> io::Result<()> {
    let Candidate { server, guest, title, tools, findings, .. } = candidate;
    let label = label(server);
    if let Some(grants) = &candidate.shared_grants {
        say(&format!(
            "{label} can move. It is the guest `{guest}`, which has been moved already."
        ))?;
        return grants.iter().try_for_each(|grant| say(&format!("  {grant} (as it does now)")));
    }
    let called =
        if guest == server.name() { String::new() } else { format!(", as the guest `{guest}`") };
    let verb = if candidate.login.is_some() || (findings.doubts.is_empty() && tools.is_some()) {
        "can"
    } else {
        "may"
    };
    let start = match tools {
        _ if let Some(login) = &candidate.login => {
            format!("needs a login once it has moved, with `{login}`")
        }
        Some(1) => "starts in the sandbox, with 1 tool".into(),
        Some(count) => format!("starts in the sandbox, with {count} tools"),
        None => String::from("did not start without its grants, so only --apply can try it"),
    };
    say(&format!("{label} {verb} move{called}: {title} {start}."))?;
    let doubts = findings
        .doubts
        .iter()
        .filter(|doubt| ![Doubt::Guessed, Doubt::OwnSignIn].contains(doubt))
        .map(|doubt| format!("may not work as it did, since {doubt}"));
    details(candidate).into_iter().chain(doubts).try_for_each(|line| say(&format!("  {line}")))
}

pub(super) fn sentence(event: &Undone) -> String {
    match event {
        Undone::PutBack(entry) => format!("`{entry}` is as it was."),
        Undone::NoEntry(guest) => format!(
            "No entry starts the guest `{guest}` now, so there is nothing to put back. It keeps its settings and its secrets; `runner remove` removes it."
        ),
        Undone::NameTaken(entry) => {
            format!("`{entry}` was not put back, since another entry now has that name.")
        }
        Undone::Unsettled(problem) => {
            format!("An earlier command could not be finished yet, since {problem}.")
        }
        Undone::TakenOut { entry, file } => {
            format!("Took its entry `{entry}` out of {}. Restart that client.", file.display())
        }
        Undone::DataKept { guest, folder } => {
            format!("What `{guest}` saved in the sandbox is kept in {}.", folder.display())
        }
        Undone::SecretKept { guest, file } => {
            format!("A secret of `{guest}` is kept in {}, which you may delete.", file.display())
        }
    }
}

fn details(candidate: &Candidate) -> Vec<String> {
    let Candidate { findings, warnings, saved, data, .. } = candidate;
    let grants = findings.grants.iter();
    let grants =
        grants.filter_map(|proposed| Some(format!("{} ({})", proposed.phrase()?, proposed.origin)));
    let mut lines: Vec<_> = grants.collect();
    if lines.is_empty() {
        lines.push("gets no files, variables or network".into());
    }
    for (file, _) in &saved.in_package {
        lines.push(format!("gets a copy of what it saved in {}", file.display()));
    }
    for path in &saved.elsewhere {
        let data = data.display();
        lines.push(format!(
            "does not get {}, which may be its data; its own is in {data}",
            path.display()
        ));
    }
    lines.extend(warnings.iter().map(|warning| format!("Note: {warning}")));
    lines
}
