//! Writes the figures into the docs, as tables and a chart.

use std::fmt;
use std::fs;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;

use super::Times;
use crate::manual;
use crate::shell::{Run, command};

const CONTENDERS: [&str; 5] = ["runner", "rmcp", "TypeScript", "Python", "Bare loop"];

/// Rows of Markdown, and the median small call of each contender.
#[derive(Default)]
pub(super) struct Report {
    pub published: Vec<String>,
    targets: Vec<String>,
    pub pairs: Vec<String>,
    pub large: Vec<String>,
    pub chart: Vec<Duration>,
}

/// The last two cells of a row.
pub(super) struct Target(String);

impl Target {
    pub(super) fn at_most(value: f64, limit: Option<f64>, unit: &str) -> Self {
        Self::new(value, limit.map(|limit| (format!("at most {limit}"), value <= limit)), unit)
    }

    pub(super) fn at_least(value: f64, limit: Option<f64>, unit: &str) -> Self {
        Self::new(value, limit.map(|limit| (format!("at least {limit}"), value >= limit)), unit)
    }

    fn new(value: f64, goal: Option<(String, bool)>, unit: &str) -> Self {
        let verdict = |is_met| if is_met { "met" } else { "**missed**" };
        let goal = goal.map(|(goal, is_met)| format!("{goal}{unit}: {}", verdict(is_met)));
        // A value that is no ratio is in the row already.
        let ratio = unit.starts_with('x').then(|| format!("{value:.2}{unit}"));
        Self(format!("{} | {}", ratio.unwrap_or_default(), goal.unwrap_or_default()))
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl Report {
    /// `cells` are in the order of [`CONTENDERS`].
    pub(super) fn row(&mut self, work: &str, cells: &[String], target: Target) {
        let cells = [0, 1, 2, 3, 4].map(|index| cells.get(index).map_or("", String::as_str));
        println!(
            "{}",
            self.targets.push_mut(format!("| {work} | {} | {target} |", cells.join(" | ")))
        );
    }

    pub(super) fn race(&mut self, work: &str, times: &[Times], percent: usize, limit: Option<f64>) {
        let times: Vec<_> = times.iter().map(|it| it.percentile(percent)).collect();
        let target = Target::at_most(times[0].div_duration_f64(times[1]), limit, "x rmcp");
        self.row(work, &times.into_iter().map(time).collect::<Vec<_>>(), target);
    }

    pub(super) fn pair(&mut self, work: &str, times: &[Times; 2]) {
        let [guest, native] = times.each_ref().map(Times::median);
        println!(
            "{}",
            self.pairs.push_mut(format!(
                "| {work} | {} | {} | {:.1}x |",
                time(guest),
                time(native),
                guest.div_duration_f64(native)
            ))
        );
    }

    pub(super) fn write(&self, docs: &Path) -> Result<()> {
        let figures = [
            format!("Taken on {}.\n", machine()?),
            table("Work | runner | Node.js | The runner's", &self.published),
            "## Compiled guests\n".into(),
            "![The median time of a small call, for each contender](performance.svg)\n".into(),
            table(&format!("Work | {} | The runner's", CONTENDERS.join(" | ")), &self.targets),
            table("Work, median | As a guest | Native | Ratio", &self.pairs),
            table(
                "Text result | Time to its link | Per MiB | Small calls meanwhile, 99th percentile | Resident",
                &self.large,
            ),
        ];
        manual::fill(&docs.join("performance.md"), "bench", &figures.join("\n"))?;
        Ok(fs::write(docs.join("performance.svg"), self.chart())?)
    }

    fn chart(&self) -> String {
        let longest = self.chart.iter().copied().max().unwrap_or_default();
        let bar = |(index, (name, &took)): (usize, (&&str, &Duration))| {
            let (y, width) = (44 + 30 * index, 420.0 * took.div_duration_f64(longest));
            let (colour, kind) =
                if index == 0 { ("#1f6feb", "sandboxed") } else { ("#8c959f", "native") };
            format!(
                "<text x='170' y='{0}' text-anchor='end'>{name}, {kind}</text><rect x='180' y='{y}' width='{width:.1}' height='20' fill='{colour}'/><text x='{1:.0}' y='{0}'>{2}</text>\n",
                y + 15,
                188.0 + width,
                time(took)
            )
        };
        let bars: String = CONTENDERS.iter().zip(&self.chart).enumerate().map(bar).collect();
        format!(
            "<svg xmlns='http://www.w3.org/2000/svg' width='690' height='200' font-family='sans-serif' font-size='14' fill='#1f2328'>\n\
             <rect width='690' height='200' fill='#fff'/><text x='16' y='26' font-weight='bold'>A small call over stdio, median round trip. Shorter is better.</text>\n{bars}</svg>\n"
        )
    }
}

/// A row's cells beyond those of `head` are left out. They have the targets, which are for the terminal.
pub(super) fn table(head: &str, rows: &[impl AsRef<str>]) -> String {
    let columns = head.split('|').count();
    let mut table = format!("| {head} |\n{}|\n", "|---".repeat(columns));
    for row in rows {
        table.extend(row.as_ref().split_inclusive('|').take(columns + 1));
        table.push('\n');
    }
    table
}

/// To three figures or so.
pub(super) fn time(time: Duration) -> String {
    let (value, unit) = match time.as_secs_f64() {
        seconds if seconds < 1e-3 => (seconds * 1e6, "µs"),
        seconds if seconds < 1.0 => (seconds * 1e3, "ms"),
        seconds => (seconds, "s"),
    };
    format!("{value:.*} {unit}", if value < 10.0 { 2 } else { usize::from(value < 100.0) })
}

pub(super) fn machine() -> Result<String> {
    let processors = fs::read_to_string("/proc/cpuinfo")?;
    let model = processors
        .lines()
        .find_map(|line| Some(line.strip_prefix("model name")?.split_once(": ")?.1));
    let (cores, rust) =
        (std::thread::available_parallelism()?, command("rustc").arg("--version").read()?);
    let (rust, node) =
        (rust.split(' ').nth(1).unwrap_or_default(), command("node").arg("--version").read()?);
    Ok(format!(
        "{cores} cores of {}, Linux, Rust {rust}, Node.js {node}",
        model.unwrap_or("an unnamed processor")
    ))
}
