//! `runner clean`, and the pruning that needs no command.

use std::io::{self, Write};
use std::path::PathBuf;
use std::time::SystemTime;

use clap::Args;
use serde::Serialize;

use super::{FAILED, Result, complain, progress};
use crate::config::{ArtifactDir, Folders};
use crate::packages::{Item, Packages, RESCUED, Standing};
use crate::units::{Elapsed, MIB};
use crate::{file_tree, text};

/// What is smaller than this is summed up in one line.
const WORTH_A_LINE: u64 = MIB as u64;

#[derive(Args)]
pub(super) struct Clean {
    /// Only show what takes room, and delete nothing
    #[arg(long)]
    dry_run: bool,

    /// Delete only what no runner.lock needs and makes no start quicker
    #[arg(long)]
    unused: bool,

    /// Print JSON, with every item
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    folders: Folders,

    #[command(flatten)]
    artifacts: ArtifactDir,
}

#[derive(Serialize)]
struct Row {
    name: String,
    bytes: u64,
    /// In a dry run, whether it would be.
    deleted: bool,
    note: String,
}

impl Clean {
    pub(super) fn run(&self) -> Result<u8> {
        let packages = self.folders.packages();
        let mut code = 0;
        let mut rows = progress::showing(|progress| -> Result<Vec<Row>> {
            let items = packages.survey()?;
            // All are measured first, since deleting one changes the shares of the others.
            let mut rows: Vec<_> = items.iter().map(|item| self.row(item)).collect();
            for (item, row) in items.iter().zip(&mut rows) {
                if self.dry_run || !row.deleted {
                    continue;
                }
                if io::IsTerminal::is_terminal(&io::stderr()) {
                    progress(&format!("deleting {}", row.name));
                }
                row.deleted = packages.delete(item).unwrap_or_else(|error| {
                    complain(&error);
                    code = FAILED;
                    false
                });
            }
            Ok(rows)
        })?;
        if !self.dry_run {
            packages.sweep_up()?;
        }
        rows.extend(self.other_rows(&packages)?);
        rows.retain(|row| row.bytes > 0);
        rows.sort_by_key(|row| std::cmp::Reverse(row.bytes));
        let mut out = io::stdout().lock();
        if self.json {
            let all = serde_json::json!({ "items": rows });
            writeln!(out, "{}", text::printable_json(&all.to_string()))?;
        } else {
            let (deleted, kept): (Vec<_>, Vec<_>) = rows.iter().partition(|row| row.deleted);
            print(&mut out, if self.dry_run { "Would delete" } else { "Deleted" }, &deleted)?;
            print(&mut out, if self.dry_run { "Would keep" } else { "Kept" }, &kept)?;
        }
        Ok(code)
    }

    fn row(&self, item: &Item) -> Row {
        let age = SystemTime::now().duration_since(item.last_use).unwrap_or_default();
        let (deleted, note) = match &item.standing {
            Standing::Unused => (true, format!("last used {} ago", Elapsed(age))),
            Standing::SpeedsUp => (!self.unused, "makes starts quicker".into()),
            Standing::Locked(lock) => (!self.unused, format!("in {}", lock.display())),
            Standing::Running => (false, "in use now".into()),
            Standing::SlowToBuild => (false, "would take minutes to build again".into()),
            Standing::OwnData => (false, "see `runner remove --delete-data`".into()),
        };
        Row { name: item.name.clone(), bytes: item.size(), deleted, note }
    }

    /// What is the user's own, and no guest's.
    fn other_rows(&self, packages: &Packages) -> Result<[Row; 3]> {
        let row = |name: &str, path: PathBuf, note: &str| Row {
            name: name.into(),
            bytes: file_tree::room_of(&path, 0),
            deleted: false,
            note: note.into(),
        };
        let rescued = packages.folder(RESCUED)?;
        let place = format!("in {}", rescued.display());
        Ok([
            row("large results", self.artifacts.path(), "see `runner artifacts prune`"),
            row("the history", self.folders.history()?, "see `runner log`"),
            row("files rescued from saves that were cut short", rescued, &place),
        ])
    }
}

/// Deletes what has long gone unused. If that fails, it is tried again the next time. Blocks.
pub(super) fn prune(packages: &Packages) {
    if let Err(error) = packages.prune() {
        tracing::debug!("cannot delete unused packages: {error}");
    }
}

fn print(out: &mut impl Write, heading: &str, rows: &[&Row]) -> io::Result<()> {
    let mib = |bytes: u64| format!("{:.1} MiB", bytes as f64 / MIB as f64);
    let total = |rows: &[&Row]| mib(rows.iter().map(|row| row.bytes).sum());
    if rows.is_empty() {
        return writeln!(out, "{heading} nothing.");
    }
    writeln!(out, "{heading} {}:", total(rows))?;
    let (large, small) = rows.split_at(rows.partition_point(|row| row.bytes >= WORTH_A_LINE));
    let (large, small) = if small.len() > 3 { (large, small) } else { (rows, &[][..]) };
    for Row { name, bytes, note, .. } in large {
        writeln!(out, "{}", text::printable(&format!("{:>12}  {name} ({note})", mib(*bytes))))?;
    }
    if !small.is_empty() {
        writeln!(out, "{:>12}  {} smaller things", total(small), small.len())?;
    }
    Ok(())
}
