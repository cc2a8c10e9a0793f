//! Turns the queue's notes into lines of the history.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::time::{Duration, Instant, SystemTime};

use super::entry::Entry;
use super::files;
use super::queue::{Beginning, Note, Queue};
use crate::telemetry::call_name::CallName;
use crate::telemetry::moment::Moment;
use crate::telemetry::{Outcome, masking};
use crate::units::Count;

/// A call is written at once. But waking this thread for each of many would slow them, so past
/// this many writes in a second, notes are left to gather. A crash can lose only those.
const PROMPT_WRITES: u32 = 50;
const PAUSE: Duration = Duration::from_millis(20);

pub(super) struct Writer {
    folder: PathBuf,
    /// The calls whose ends the file does not have, by number, with when each began.
    open: BTreeMap<u64, (Beginning, Entry)>,
    /// Those of them that the file does not have as they are.
    unwritten: BTreeSet<u64>,
    lines: Vec<u8>,
    has_failed: bool,
}

impl Writer {
    pub(super) fn new(folder: PathBuf) -> Self {
        let (open, unwritten, lines) = Default::default();
        Self { folder, open, unwritten, lines, has_failed: false }
    }

    pub(super) fn serve(mut self, queue: &Queue) -> ! {
        let (mut notes, mut second, mut writes) = (Vec::new(), Instant::now(), 0);
        loop {
            let lost = queue.take(&mut notes, (writes >= PROMPT_WRITES).then_some(PAUSE));
            let now = Moment::now();
            if now.instant - second > Duration::from_secs(1) {
                (second, writes) = (now.instant, 0);
            }
            writes += 1;
            self.record(&mut notes, lost, now);
        }
    }

    /// Empties `notes`. Calls are written in the order in which their guests were given them, which
    /// is all that tells a reader the order of those that arrived in the same microsecond.
    fn record(&mut self, notes: &mut Vec<Note>, lost: u64, now: Moment) {
        for note in notes.drain(..) {
            self.apply(note, now);
        }
        while let Some(number) = self.unwritten.pop_first() {
            let (_, entry) = &self.open[&number];
            add_line(&mut self.lines, entry);
            if entry.outcome != Entry::UNFINISHED {
                self.open.remove(&number);
            }
        }
        if lost > 0 {
            self.report_loss(lost);
        }
        self.write();
    }

    fn apply(&mut self, note: Note, now: Moment) {
        match note {
            Note::Began(number, beginning) => {
                let time = now.time_of(beginning.at);
                let entry = new_entry(time, &beginning);
                self.open.insert(number, (beginning, entry));
                self.unwritten.insert(number);
            }
            Note::Accessed(number, accesses) => {
                let Some((began, entry)) = self.open.get_mut(&number) else { return };
                let masked = |text: &String| masking::text(text, &began.secrets);
                entry.hosts.extend(accesses.hosts.iter().map(masked));
                entry.denials.extend(accesses.denials.iter().map(masked));
                entry.unreached.extend(accesses.unreached.iter().map(masked));
                self.unwritten.insert(number);
            }
            Note::Approval(number, approval) => {
                let Some((_, entry)) = self.open.get_mut(&number) else { return };
                entry.approval = Some(approval.name().into());
                self.unwritten.insert(number);
            }
            Note::RecordedIn(number, path) => {
                let Some((_, entry)) = self.open.get_mut(&number) else { return };
                entry.recording = path;
            }
            Note::Ended { number, at, outcome, reason } => {
                let Some((began, entry)) = self.open.get_mut(&number) else { return };
                entry.outcome = outcome.name().into();
                entry.duration_ms = Some((at - began.at).as_micros() as f64 / 1000.0);
                if !reason.is_empty() {
                    entry.reason = masking::text(&reason, &began.secrets);
                }
                self.unwritten.insert(number);
            }
        }
    }

    fn report_loss(&mut self, lost: u64) {
        let entry = Entry {
            id: CallName::next().to_string(),
            time: humantime::format_rfc3339_micros(SystemTime::now()).to_string(),
            guest: "runner".into(),
            method: Entry::BACKGROUND.into(),
            outcome: Outcome::Failed.name().into(),
            reason: format!("{} calls came faster than they could be recorded.", Count(lost)),
            ..Entry::default()
        };
        add_line(&mut self.lines, &entry);
    }

    fn write(&mut self) {
        let written = files::append(&self.folder, &self.lines);
        self.lines.clear();
        if let Err(error) = &written
            && !self.has_failed
        {
            let folder = self.folder.display();
            tracing::warn!(
                "cannot record calls in {folder}: {error}; choose another --data-dir, or set --history off"
            );
        }
        self.has_failed = written.is_err();
    }
}

fn new_entry(time: SystemTime, beginning: &Beginning) -> Entry {
    let secrets = &beginning.secrets;
    let (name, arguments) = beginning.text.split_at(beginning.name_len);
    let name = String::from_utf8_lossy(name);
    let name = serde_json::from_str(&name).unwrap_or_else(|_| name.trim_matches('"').to_owned());
    Entry {
        id: beginning.name.to_string(),
        time: humantime::format_rfc3339_micros(time).to_string(),
        caller: beginning.caller.as_deref().unwrap_or_default().into(),
        guest: (*beginning.guest).into(),
        method: beginning.method.into(),
        name: masking::text(&name, secrets),
        arguments: masking::arguments(&String::from_utf8_lossy(arguments), secrets),
        outcome: Entry::UNFINISHED.into(),
        ..Entry::default()
    }
}

fn add_line(lines: &mut Vec<u8>, entry: &Entry) {
    serde_json::to_writer(&mut *lines, entry).expect("its keys are strings");
    lines.push(b'\n');
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn calls_are_written_in_the_order_in_which_they_began_whichever_ends_first() {
        let (folder, now) = (tempfile::tempdir().unwrap(), Moment::now());
        let at = now.instant;
        let began = |number: u64| {
            let guest = number.to_string().into();
            let params = Default::default();
            Note::Began(
                number,
                Beginning::new(
                    CallName::next(),
                    at,
                    None,
                    guest,
                    "tools/call",
                    &params,
                    Default::default(),
                ),
            )
        };
        let ended =
            |number| Note::Ended { number, at, outcome: Outcome::Ok, reason: String::new() };
        let mut writer = Writer::new(folder.path().into());
        writer.record(&mut vec![began(1), began(2), began(3), ended(3), ended(2)], 0, now);
        writer.record(&mut vec![ended(1)], 0, now);

        let entries = files::Reader::new(folder.path().into()).read().unwrap();
        let lines = entries.iter().map(|entry| format!("{} {}", entry.guest, entry.outcome));
        assert_eq!(Vec::from_iter(lines), ["1 unfinished", "2 ok", "3 ok", "1 ok"]);
        assert!(writer.open.is_empty());
    }
}
