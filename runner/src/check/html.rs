//! A report as one page, with no script and nothing to fetch.

use std::fmt::{self, Display};

use super::timeline::Timeline;
use super::{Report, Trial};
use crate::lab::Outcome;
use crate::text::printable;

pub(crate) struct Page<'a>(pub &'a Report);

/// Text that is not ours.
pub(crate) struct Escaped<'a>(pub &'a str);

/// How a page of this title begins.
pub(crate) struct Head<'a>(pub &'a str);

impl Display for Page<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self(report) = self;
        let guest = Escaped(&report.guest);
        write!(f, "{}", Head(&format!("runner check: {}", report.guest)))?;
        writeln!(
            f,
            "<h1>{guest}</h1><p class=muted>runner check: {}</p>",
            Escaped(&report.summary())
        )?;
        findings(f, report)?;
        table(f, report)?;
        writeln!(
            f,
            "<h2>Timelines</h2><p class=muted>Each lane is one pipe, filled in blue, over the steps that moved bytes. Its writer is suspended wherever the strip above it is amber.</p>"
        )?;
        let mut trials: Vec<_> = report.trials.iter().enumerate().collect();
        trials.sort_by_key(|(_, trial)| {
            (!trial.is_finding(), trial.run.outcome() == Outcome::Completed)
        });
        trials.into_iter().try_for_each(|(index, trial)| section(f, index, trial))?;
        writeln!(f, "</html>")
    }
}

fn findings(f: &mut fmt::Formatter<'_>, report: &Report) -> fmt::Result {
    writeln!(f, "<h2>{}</h2>", Escaped(&report.verdict()))?;
    for finding in &report.findings {
        writeln!(
            f,
            "<p class=finding><b>{}</b> {}<br><i>Fix:</i> {}</p>",
            finding.kind,
            Escaped(&finding.cause),
            Escaped(finding.fix)
        )?;
    }
    report.notes.iter().try_for_each(|note| writeln!(f, "<p>{}</p>", Escaped(note)))
}

fn table(f: &mut fmt::Formatter<'_>, report: &Report) -> fmt::Result {
    write!(f, "<h2>Outcomes</h2><table><tr><th>The host")?;
    report.by_host().take(1).flatten().try_for_each(|trial| write!(f, "<th>{}", trial.pipe))?;
    let mut indices = 0..;
    for trials in report.by_host() {
        write!(f, "<tr><td>{}", trials[0].host.habit())?;
        for (trial, index) in trials.iter().zip(&mut indices) {
            write!(
                f,
                r##"<td><a class={} href="#run{index}">{}</a>"##,
                class(trial),
                trial.run.outcome()
            )?;
        }
    }
    writeln!(
        f,
        "</table><p class=muted>Amber is the host's fault: any server that logs can fail there.</p>"
    )
}

fn section(f: &mut fmt::Formatter<'_>, index: usize, trial: &Trial) -> fmt::Result {
    let Trial { host, pipe, run, .. } = trial;
    let title = format!(
        "<span class={}>{}</span> with {pipe} pipes and a host that {}",
        class(trial),
        run.outcome(),
        host.habit()
    );
    writeln!(f, "<section id=run{index}><h3>{title}</h3>{}", Timeline(trial))?;
    if run.outcome() != Outcome::Completed {
        run.cause()
            .split("; ")
            .try_for_each(|wait| writeln!(f, "<div><code>{}</code></div>", Escaped(wait)))?;
        writeln!(f, "<p><i>Fix:</i> {}</p>", Escaped(trial.fix()))?;
    }
    writeln!(f, "</section>")
}

fn class(trial: &Trial) -> &'static str {
    match (trial.run.outcome(), trial.is_finding()) {
        (Outcome::Completed, _) => "good",
        (_, true) => "bad",
        (_, false) => "excused",
    }
}

impl Display for Head<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, r#"<!doctype html><html lang="en"><meta charset="utf-8">"#)?;
        writeln!(
            f,
            r#"<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">"#
        )?;
        writeln!(f, r#"<meta name="viewport" content="width=device-width, initial-scale=1">"#)?;
        writeln!(
            f,
            "<title>{}</title><style>{}</style>",
            Escaped(self.0),
            include_str!("report.css")
        )
    }
}

impl Display for Escaped<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        printable(self.0).chars().try_for_each(|c| match c {
            '<' | '>' | '&' | '"' | '\'' => write!(f, "&#{};", u32::from(c)),
            c => write!(f, "{c}"),
        })
    }
}
