//! Reads what a guide has its reader do.
//!
//! A `console` block has commands after `$ `, each followed by all that it prints. There, a line of
//! `...` stands for any lines, and `...` within a line for any text. A block with `title="PATH"` is a file
//! to save, and one with `from="PATH"` is part of a file in this repository. From a block that is
//! marked `console offline` on, commands have no network but a loopback of their own.

use anyhow::{Context, Result, ensure};

pub(super) enum Step {
    Run { line: String, shown: Vec<String> },
    Save { path: String, content: String },
    Listing { path: String, content: String },
    GoOffline,
}

const ANY: &str = "...";

impl Step {
    /// A guide shows that a command fails by following it with this one.
    pub(super) fn shows_status(&self) -> bool {
        matches!(self, Self::Run { line, .. } if line == "echo $?")
    }
}

pub(super) fn steps(page: &str) -> Result<Vec<Step>> {
    let mut steps = Vec::new();
    for block in page.split("\n```").skip(1).step_by(2) {
        let (heading, content) = block.split_once('\n').context("a block is empty")?;
        let attribute = |name: &str| {
            let (_, rest) = heading.split_once(&format!(" {name}=\""))?;
            Some(rest.trim_end_matches('"').to_owned())
        };
        ensure!(!["sh", "bash", "shell"].contains(&heading), "only a `console` block is run");
        if ["console", "console offline"].contains(&heading) {
            steps.extend((heading != "console").then_some(Step::GoOffline));
            add_commands(content, &mut steps)?;
        } else if let Some(path) = attribute("title") {
            steps.push(Step::Save { path, content: format!("{content}\n") });
        } else if let Some(path) = attribute("from") {
            steps.push(Step::Listing { path, content: content.into() });
        }
    }
    Ok(steps)
}

/// Whether `printed` is what the guide has `shown`.
pub(super) fn agrees(shown: &[String], printed: &str) -> bool {
    let lines = printed.trim_end().lines().map(str::trim_end);
    let printed: Vec<_> = lines.filter(|line| !is_progress(line)).collect();
    lines_agree(shown, &printed)
}

/// A terminal shows such a line only until the next, and whether there is one depends on timing.
fn is_progress(line: &str) -> bool {
    let step = line.split_once(": ").map_or(line, |(_, step)| step);
    let words = ["compiling ", "fetching ", "putting ", "resolving ", "starting ", "waiting for "];
    words.iter().any(|word| step.starts_with(word)) || line.ends_with(" pipes")
}

fn add_commands(block: &str, steps: &mut Vec<Step>) -> Result<()> {
    ensure!(block.starts_with("$ "), "a `console` block does not begin with a command");
    for text in block.lines() {
        if let Some(line) = text.strip_prefix("$ ") {
            steps.push(Step::Run { line: line.into(), shown: Vec::new() });
        } else if let Some(Step::Run { line, shown }) = steps.last_mut() {
            if line.ends_with('\\') {
                *line += &format!("\n{text}");
            } else {
                shown.push(text.into());
            }
        }
    }
    Ok(())
}

fn lines_agree(shown: &[String], printed: &[&str]) -> bool {
    match (shown, printed) {
        ([], _) => printed.is_empty(),
        ([any, rest @ ..], _) if any.trim() == ANY => {
            (0..=printed.len()).any(|skipped| lines_agree(rest, &printed[skipped..]))
        }
        ([line, rest @ ..], [first, others @ ..]) => fits(line, first) && lines_agree(rest, others),
        (_, []) => false,
    }
}

fn fits(shown: &str, printed: &str) -> bool {
    let Some((start, rest)) = shown.split_once(ANY) else { return shown == printed };
    printed.strip_prefix(start).is_some_and(|printed| {
        (0..=printed.len()).filter_map(|skipped| printed.get(skipped..)).any(|end| fits(rest, end))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_dots_stand_for_what_is_not_shown() {
        let agrees = |shown: &str, printed| {
            agrees(&Vec::from_iter(shown.lines().map(String::from)), printed)
        };
        assert!(agrees("a\nb", "a\nb\n") && agrees("", "") && agrees("...\nb\n...", "a\nb"));
        assert!(agrees("took ... ms", "took 12 ms") && !agrees("took ... ms", "took 12 s"));
        assert!(!agrees("a", "a\nb") && !agrees("", "a") && !agrees("...\nc", "a\nb"));
    }
}
