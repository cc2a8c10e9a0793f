//! How other code's results differ from the recorded ones.

use std::time::Duration;

use similar::{ChangeTag, TextDiff};

use super::results::{counted, heading, lines_of, result_of, title};
use crate::lab::{Outcome, Run};
use crate::recording::{Ending, Past};
use crate::text;

/// Of the differences in one result.
const MAX_LINES: usize = 60;
const MAX_LINE: usize = 1000;

/// Of the log of a run that did not complete.
const LAST_LINES: usize = 10;

pub(crate) struct Comparison {
    pub lines: Vec<String>,
    pub is_same: bool,
}

impl Comparison {
    /// `other` names the code of `run`.
    pub(crate) fn new(past: &Past, other: &str, run: &Run) -> Self {
        let calls = &past.account.conversation.calls;
        let (mut lines, mut differing) =
            (vec![title(&past.header), format!("against {other}"), String::new()], 0);
        for (index, call) in calls.iter().enumerate().take(run.results().len() + 1) {
            let then = lines_of(&result_of(call));
            let now = lines_of(run.results().get(index).unwrap_or_default());
            differing += usize::from(then != now);
            let verdict = if then == now { "the same" } else { "differs" };
            lines.push(format!("{}: {verdict}", heading(index, call)));
            lines.extend(differences(&then, &now));
        }
        lines.push(String::new());
        if let Ending::Cut(why) = &past.ending {
            lines.push(format!(
                "The recording is cut, since {why}. Its last call may not be whole."
            ));
        }
        let is_complete = run.outcome() == Outcome::Completed;
        if !is_complete {
            let last = &run.log()[run.log().len().saturating_sub(LAST_LINES)..];
            lines
                .extend(last.iter().map(|line| format!("log: {}", text::abridged(line, MAX_LINE))));
            lines.push(format!("The run {}: {}.", ending(run.outcome()), run.cause()));
        }
        let unmade = calls.len().saturating_sub(run.results().len() + 1);
        lines
            .extend((unmade > 0).then(|| format!("That left {} unmade.", counted(unmade, "call"))));
        lines.push(format!("Results that differ: {differing} of {}.", calls.len() - unmade));
        Self { lines, is_same: is_complete && differing == 0 }
    }
}

fn ending(outcome: Outcome) -> String {
    let verb = if matches!(outcome, Outcome::OutOfTime | Outcome::OutOfFuel) { "ran " } else { "" };
    format!("{verb}{outcome}")
}

fn differences(then: &[String], now: &[String]) -> Vec<String> {
    let [then, now] = [then, now].map(|lines| Vec::from_iter(lines.iter().map(String::as_str)));
    let diff = TextDiff::configure().timeout(Duration::from_secs(1)).diff_slices(&then, &now);
    let hunks = diff.grouped_ops(2);
    let changes = hunks.iter().flatten().flat_map(|step| diff.iter_changes(step));
    let mut lines: Vec<_> = changes
        .map(|change| {
            let mark = if change.tag() == ChangeTag::Equal {
                " ".into()
            } else {
                change.tag().to_string()
            };
            format!("  {mark} {}", text::abridged(change.value(), MAX_LINE))
        })
        .collect();
    if let left @ 1.. = lines.len().saturating_sub(MAX_LINES) {
        lines.splice(MAX_LINES.., [format!("    ({} more)", counted(left, "line"))]);
    }
    lines
}
