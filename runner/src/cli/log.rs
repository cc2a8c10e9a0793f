//! `runner log`.

use std::collections::{BTreeSet, HashMap};
use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::time::{Duration, SystemTime};

use clap::Args;

use super::Result;
use crate::config::Folders;
use crate::telemetry::history::{Entry, Reader};
use crate::units::{Count, Elapsed, parse_duration};
use crate::{platform, text};

/// How many are shown, unless `--since` or `--last` says.
const LAST: usize = 50;

const FOLLOW_EVERY: Duration = Duration::from_millis(200);

/// Of the arguments, in text. `--json` has all that was kept.
const SHOWN: usize = 160;

#[derive(Args)]
pub(super) struct Log {
    /// Only the calls to this guest
    guest: Option<String>,

    /// Only what failed, was cancelled or was denied something
    #[arg(long)]
    failed: bool,

    /// Only the calls of this token or this subject
    #[arg(long, value_name = "NAME")]
    caller: Option<String>,

    /// From this long ago, such as 2h or 1day, or from a date or time in UTC, such as 2026-12-24
    #[arg(long, value_name = "TIME", value_parser = parse_since)]
    since: Option<SystemTime>,

    /// At most this many of the latest [default: 50, or all with --since]
    #[arg(long, short = 'n', value_name = "COUNT")]
    last: Option<usize>,

    /// Go on, and show each call as it ends
    #[arg(long, short)]
    follow: bool,

    /// Print a JSON object on each line
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    folders: Folders,
}

impl Log {
    pub(super) fn run(&self) -> Result<u8> {
        let folder = self.folders.history()?;
        let mut reader = Reader::new(folder.clone());
        let mut entries = read_all(&mut reader, &folder)?;
        let guests: BTreeSet<_> = entries.iter().map(|entry| entry.guest.clone()).collect();
        entries.retain(|entry| self.wants(entry));
        let last = self.last.unwrap_or(if self.since.is_some() { usize::MAX } else { LAST });
        let earlier = entries.len().saturating_sub(last);
        if entries.is_empty() && !self.follow {
            remark("No such call has been recorded.");
            if !guests.is_empty() && self.guest.as_ref().is_some_and(|it| !guests.contains(it)) {
                let names = Vec::from_iter(guests).join(", ");
                remark(&format!("There are calls to {}.", text::printable(&names)));
            }
        } else if earlier > 0 && self.last.is_none() {
            remark(&format!(
                "{} earlier calls are left out; see --since and --last.",
                Count(earlier as u64)
            ));
        }
        self.print(&entries[earlier..])?;
        if !self.follow {
            return Ok(0);
        }
        loop {
            std::thread::sleep(FOLLOW_EVERY);
            let mut entries = read_all(&mut reader, &folder)?;
            entries.retain(|entry| entry.outcome != Entry::UNFINISHED && self.wants(entry));
            self.print(&entries)?;
        }
    }

    fn wants(&self, entry: &Entry) -> bool {
        self.guest.as_ref().is_none_or(|guest| *guest == entry.guest)
            && self.caller.as_ref().is_none_or(|caller| {
                *caller == entry.caller
                    || entry.caller.split_once(':').is_some_and(|(_, name)| name == caller)
            })
            && (!self.failed || entry.has_failed())
            && self.since.is_none_or(|since| entry.arrived() >= Some(since))
    }

    fn print(&self, entries: &[Entry]) -> Result<()> {
        let mut out = BufWriter::new(io::stdout().lock());
        for entry in entries {
            if self.json {
                writeln!(out, "{}", text::printable_json(&serde_json::to_string(entry)?))?;
            } else {
                lines(entry)
                    .iter()
                    .try_for_each(|line| writeln!(out, "{}", text::printable(line)))?;
            }
        }
        Ok(out.flush()?)
    }
}

/// The latest word on each call that `reader` has yet to give, in the order in which they arrived.
pub(super) fn read_all(reader: &mut Reader, folder: &Path) -> Result<Vec<Entry>> {
    let read =
        reader.read().map_err(|error| format!("cannot read {}: {error}", folder.display()))?;
    let (mut entries, mut places) = (Vec::<Entry>::new(), HashMap::new());
    for entry in read {
        match *places.entry(entry.id.clone()).or_insert(entries.len()) {
            place if place < entries.len() => entries[place] = entry,
            _ => entries.push(entry),
        }
    }
    // The sort is stable, since the file has the order of those whose times are the same.
    entries.sort_by(|a, b| a.time.cmp(&b.time));
    Ok(entries)
}

/// What was asked for, in a few words.
pub(super) fn subject(entry: &Entry) -> String {
    match &*entry.method {
        "tools/call" => entry.name.clone(),
        Entry::START => "(starting)".into(),
        Entry::BACKGROUND => "(outside any call)".into(),
        method => format!("{method} {}", entry.name),
    }
}

fn lines(entry: &Entry) -> Vec<String> {
    let time = entry.arrived().map(|time| humantime::format_rfc3339_seconds(time).to_string());
    let is_call = ![Entry::START, Entry::BACKGROUND].contains(&&*entry.method);
    let took = match entry.duration_ms.filter(|_| is_call) {
        Some(ms) if ms < 10.0 => format!("in {ms:.1} ms"),
        Some(ms) => format!("in {}", Elapsed(Duration::from_millis(ms as u64))),
        None => String::new(),
    };
    let head = [
        time.unwrap_or_default(),
        entry.guest.clone(),
        format!("{} {}", subject(entry), text::abridged(&entry.arguments, SHOWN)).trim_end().into(),
        format!("{} {took}", entry.outcome),
    ];
    let reached = (!entry.hosts.is_empty()).then(|| format!("reached {}", entry.hosts.join(", ")));
    let troubles = entry.troubles().filter(|trouble| !entry.reason.contains(trouble));
    let caller =
        (!entry.caller.is_empty()).then(|| format!("by {}, as call {}", entry.caller, entry.id));
    let approval = entry.approval.as_ref().map(|word| format!("approval: {word}"));
    let reason = entry.reason.lines().map(String::from);
    let details = caller.into_iter().chain(approval).chain(reason).chain(reached).chain(troubles);
    let replay = |path| match Path::new(path).exists() {
        true => format!("replay it with `runner replay {}`", text::shell_word(path)),
        false => format!("its recording is not at {path}"),
    };
    let details =
        details.chain(Some(&*entry.recording).filter(|path| !path.is_empty()).map(replay));
    let head = head.join("  ").trim_end().to_owned();
    [head].into_iter().chain(details.map(|detail| format!("    {detail}"))).collect()
}

fn remark(sentence: &str) {
    let _ = platform::write_stderr(format!("{sentence}\n").as_bytes());
}

fn parse_since(text: &str) -> std::result::Result<SystemTime, &'static str> {
    let ago = parse_duration(text).ok().and_then(|ago| SystemTime::now().checked_sub(ago));
    let completed = ["", ":00", " 00:00:00"].map(|rest| format!("{text}{rest}"));
    let dated = completed.iter().find_map(|text| humantime::parse_rfc3339_weak(text).ok());
    ago.or(dated).ok_or("expected a time such as 2h, 1day, 2026-12-24 or 2026-12-24T09:30")
}
