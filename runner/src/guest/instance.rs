//! Moves bytes between the host and one process, and reports what they amount to.

use std::collections::VecDeque;
use std::mem;
use std::ops::Range;
use std::pin::Pin;
use std::sync::{Arc, LazyLock};
use std::task::{Context, Poll, Waker, ready};
use std::time::Duration;

use bytes::Bytes;
use futures::FutureExt;
use futures::future::BoxFuture;
use tokio::sync::broadcast;
use tokio::time::{Instant, Sleep, sleep};

use super::log::{GuestLine, Log, Note, Transcript};
use crate::backlog::Backlog;
use crate::blocking;
use crate::grants::{Lacked, Secrets};
use crate::json::{Json, Scratch};
use crate::lines::{Drain, Framer, LogLine, Tail};
use crate::pipe::Closed;
use crate::protocol::{Id, Incoming};
use crate::sandbox::{Process, Settings};
use crate::supervisor::{Audience, CallId, Cause, Event, Exit, Logger};
use crate::telemetry::history::Accesses;
use crate::telemetry::metrics::Meters;
use crate::telemetry::traces::OutgoingRequest;
use crate::units::{KIB, MIB, Size};

/// How much of each stream is handled in one turn, before other guests get theirs.
const MESSAGE_TURN: usize = 256 * KIB;
const LOG_TURN: usize = 64 * KIB;
const LINES_PER_TURN: usize = 64;

/// How much may wait for a guest to read it: room for two of the largest requests.
const MAX_UNSENT: usize = 4096;
const MAX_UNSENT_BYTES: u64 = 129 * MIB as u64;

/// A shorter wait may be only a glance at stdin between two steps of work.
const REAL_WAIT: Duration = Duration::from_millis(2);

/// What a client is told in place of a note that may be another client's.
const TROUBLE_OF_ANOTHER: &str =
    "The runner denied it something, perhaps for another call; the runner's log says what.";
const LACK_OF_ANOTHER: &str = "It needed what the sandbox does not have, perhaps for another call; the runner's log says what.";

/// The memory that all guests' large messages share. One that finds no room goes through a file.
static IN_MEMORY: LazyLock<Arc<Backlog>> = LazyLock::new(|| Backlog::new(32 * MIB));

/// A process, with the drain on its stderr and the framer on its stdout.
pub(crate) struct Instance {
    pub process: Process,
    /// Whether a failure has named the files that it was writing over.
    pub has_told_of_overwrites: bool,
    /// Pieces of messages that have yet to be written, and their total length.
    unsent: VecDeque<Bytes>,
    unsent_bytes: u64,
    /// Where in stdin the last message begins, and where it ends.
    last_sent: Range<u64>,
    may_spill: bool,
    /// `None` while it is on a blocking thread, as `framing`.
    framer: Option<Framer>,
    framing: Option<BoxFuture<'static, (Framer, Bytes, Option<Incoming>)>>,
    /// Read from stdout, and not yet given to the framer.
    unframed: Bytes,
    stdout_ended: bool,
    drain: Drain,
    log: Log,
    /// What the driver has yet to take for the history.
    unrecorded: Option<Accesses>,
    /// Likewise, for the spans of its calls.
    pub(super) requests: Vec<Arc<OutgoingRequest>>,
    /// The address of the latest page that it wants the user to open, until that has been reported.
    page: Option<String>,
    exit: Option<Exit>,
    /// Since when the writer of each pipe has been seen to be waiting.
    blocked_since: [Option<Instant>; 3],
    /// The wait that the guest was last seen in, and when that has proved to be a real one.
    timed_wait: Option<(u64, Pin<Box<Sleep>>)>,
    reported_reading: bool,
    reported_idle: bool,
    reported_computing: bool,
}

impl Instance {
    /// With no `scratch`, messages stay in memory and no other thread is used.
    pub(crate) fn new(
        settings: &Settings,
        process: Process,
        max_message: u64,
        scratch: Option<Scratch>,
    ) -> Self {
        Self {
            has_told_of_overwrites: false,
            process,
            may_spill: scratch.is_some(),
            unsent: VecDeque::new(),
            unsent_bytes: 0,
            last_sent: 0..0,
            reported_computing: false,
            framer: Some(Framer::new(max_message, scratch)),
            framing: None,
            unframed: Bytes::new(),
            stdout_ended: false,
            drain: Drain::default(),
            log: Log {
                logger: Logger::new(&settings.name, settings.grants.clone()),
                call: None,
                audience: Audience::Anyone,
                notes: Vec::new(),
                overlapping: Vec::new(),
                untold: Vec::new(),
                tail: Tail::default(),
                transcript: None,
                is_on_trial: false,
                meters: None,
                lines: None,
            },
            unrecorded: None,
            requests: Vec::new(),
            page: None,
            exit: None,
            blocked_since: [None; 3],
            timed_wait: None,
            reported_reading: false,
            reported_idle: false,
        }
    }

    pub(super) fn on_trial(mut self, is_on_trial: bool) -> Self {
        self.log.is_on_trial = is_on_trial;
        self
    }

    /// Keeps the log, for [`Instance::into_transcript`].
    pub(crate) fn with_transcript(mut self) -> Self {
        self.log.transcript = Some(Transcript::default());
        self
    }

    pub(crate) fn observed(
        mut self,
        meters: Option<Arc<Meters>>,
        lines: Option<broadcast::Sender<GuestLine>>,
    ) -> Self {
        (self.log.meters, self.log.lines) = (meters, lines);
        self
    }

    pub(crate) fn into_transcript(mut self) -> Transcript {
        self.drain.flush(|line| self.log.write("stderr", &line));
        self.log.transcript.unwrap_or_default()
    }

    pub(crate) fn exit(&self) -> Option<&Exit> {
        self.exit.as_ref()
    }

    /// Queues a message that is in memory.
    pub(crate) fn send(&mut self, message: Json) {
        self.unsent_bytes += message.len() + 1;
        self.last_sent = self.last_sent.end..self.last_sent.end + message.len() + 1;
        self.reported_idle = false;
        match message {
            Json::Memory(bytes) => self.unsent.push_back(bytes),
            spliced => self.unsent.extend(spliced.chunks().map_while(Result::ok)),
        }
        self.unsent.push_back(Bytes::from_static(b"\n"));
    }

    /// Sets the call that log lines are tagged with, and who may be shown them.
    pub(crate) fn set_call(&mut self, call: Option<&Id>, audience: Audience) {
        // What it logs after a reply is most likely about that call.
        let audience = if audience == Audience::Anyone { self.log.audience } else { audience };
        if self.log.call.as_ref() != call || self.log.audience != audience {
            (self.log.call, self.log.audience) = (call.cloned(), audience);
            self.log.notes.clear();
        }
    }

    /// For an instance whose calls may overlap. Each is to be told only of the denials of its own time.
    pub(super) fn set_overlapping(&mut self, calls: impl Iterator<Item = CallId>) {
        let mut earlier = mem::take(&mut self.log.overlapping);
        let with_denials = |call_id| match earlier.iter().position(|(other, _)| *other == call_id) {
            Some(index) => earlier.swap_remove(index),
            None => (call_id, Vec::new()),
        };
        self.log.overlapping = calls.map(with_denials).collect();
    }

    /// Makes [`Instance::take_notes`] give those of this call, if it is one that may overlap.
    pub(super) fn recall_denials(&mut self, call_id: CallId) {
        let index = self.log.overlapping.iter().position(|(other, _)| *other == call_id);
        if let Some(index) = index.filter(|_| self.log.audience != Audience::Nobody) {
            self.log_denials();
            self.log.notes = self.log.overlapping.swap_remove(index).1;
        }
    }

    /// Ready when the guest is in a real wait, in which it would take more input. The caller is
    /// woken for a new wait by [`Instance::poll_event`].
    pub(super) fn poll_waiting(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        let Some(wait) = self.process.current_wait().filter(|_| self.unsent.is_empty()) else {
            return Poll::Pending;
        };
        self.timed_wait.take_if(|(timed, _)| *timed != wait);
        let (_, timer) = self.timed_wait.get_or_insert_with(|| (wait, Box::pin(sleep(REAL_WAIT))));
        ready!(timer.poll_unpin(cx));
        self.timed_wait = None;
        Poll::Ready(())
    }

    /// Gives each stream and the guest one turn. No path through here stops reading a stream.
    pub(crate) fn poll_event(&mut self, cx: &mut Context<'_>) -> Poll<Event> {
        let mut moved = self.feed(cx, usize::MAX);
        // Before any message: a guest on another thread may never be without one.
        if self.has_too_much_unsent() {
            return Poll::Ready(Event::Ended(Cause::NotReading));
        }
        self.run(cx);
        self.meter_pipes();
        if let Some(event) = self.first_read() {
            return Poll::Ready(event);
        }
        if self.process.is_computing() != self.reported_computing {
            self.reported_computing ^= true;
            return Poll::Ready(Event::Computing(self.reported_computing));
        }
        // The log goes first, so that what was logged before a reply is tagged with its call.
        moved |= self.pump_stderr(cx);
        if self.is_framed()
            && !self.stdout_ended
            && let Poll::Ready(read) = self.process.stdout.poll_read(cx, MESSAGE_TURN)
        {
            self.take_stdout(read);
            moved = true;
            self.log_denials();
        }
        // Before the reply that follows it, since after that there is no caller to show it to.
        if let Some(address) = self.page.take() {
            return Poll::Ready(Event::Page(address));
        }
        if let Some(event) = self.frame(cx) {
            return Poll::Ready(event);
        }
        if moved || !self.unframed.is_empty() {
            cx.waker().wake_by_ref();
        }
        self.verdict(!moved).map_or(Poll::Pending, Poll::Ready)
    }

    /// Writes to stdin, in writes of up to `max` bytes, until it is full. Says whether it wrote.
    pub(crate) fn feed(&mut self, cx: &Context<'_>, max: usize) -> bool {
        let before = self.unsent_bytes;
        while let Some(front) = self.unsent.front_mut()
            && self.process.stdin.poll_ready(cx).is_ready()
        {
            let piece = front.split_to(front.len().min(max).min(MESSAGE_TURN));
            self.unsent_bytes -= piece.len() as u64;
            // A guest that has closed its stdin will be found out by its silence.
            let _ = self.process.stdin.write(piece);
            self.unsent.pop_front_if(|front| front.is_empty());
        }
        self.unsent_bytes < before
    }

    /// Lets the guest run.
    pub(crate) fn run(&mut self, cx: &mut Context<'_>) {
        if let Poll::Ready(exit) = self.process.poll(cx) {
            self.exit = Some(exit);
        }
        self.log_denials();
    }

    /// What the sandbox has refused or lacked since the call began, as far as `client` may be told.
    pub(super) fn take_notes(&mut self, client: Option<u64>) -> Vec<Note> {
        self.log_denials();
        let mut notes = mem::take(&mut self.log.notes);
        if self.log.audience.includes(client) {
            notes.extend(self.log.untold.drain(..).map(Note::Announcement));
        }
        if notes.is_empty() || self.log.audience.includes(client) {
            return notes;
        }
        let vague = |note| match note {
            Note::Trouble(_) => Note::Trouble(TROUBLE_OF_ANOTHER.into()),
            Note::Lack(_) | Note::Announcement(_) => Note::Lack(LACK_OF_ANOTHER.into()),
        };
        let mut notes: Vec<_> = notes.into_iter().map(vague).collect();
        notes.sort_by_key(|note| matches!(note, Note::Lack(_)));
        notes.dedup();
        notes
    }

    /// All that it has gone without since it started.
    pub(super) fn lacked(&self, secrets: &Secrets) -> Lacked {
        let has_failed = matches!(self.exit, Some(Exit::Status(status)) if status != 0);
        self.process.access_log.lacked(has_failed).fit_to_show(secrets)
    }

    /// The hosts that it has reached and what it was refused, since the last time.
    pub(super) fn take_accesses(&mut self) -> Option<Accesses> {
        self.log_denials();
        self.unrecorded.take()
    }

    pub(crate) fn first_read(&mut self) -> Option<Event> {
        let is_news = !self.reported_reading && self.process.has_read();
        self.reported_reading |= is_news;
        is_news.then_some(Event::Reading)
    }

    pub(crate) fn take_stderr(&mut self, bytes: &[u8]) {
        self.drain.push(bytes, |line| self.log.write("stderr", &line));
    }

    pub(crate) fn take_stdout(&mut self, read: Result<Bytes, Closed>) {
        self.stdout_ended = read.is_err();
        // A last line with no line feed is still a line.
        let unfinished = self.framer.as_ref().is_some_and(Framer::is_mid_line);
        self.unframed = read.unwrap_or(Bytes::from_static(if unfinished { b"\n" } else { b"" }));
    }

    /// Frames what has been read from stdout, up to the first line that matters.
    pub(crate) fn frame(&mut self, cx: &mut Context<'_>) -> Option<Event> {
        for _ in 0..LINES_PER_TURN {
            let Poll::Ready(line) = self.poll_line(cx) else { break };
            if let Some(event) = line.and_then(|line| self.log.triage(line)) {
                return Some(event);
            }
        }
        None
    }

    /// Whether the guest has ended or gone idle. `settled` says that the log has caught up.
    pub(crate) fn verdict(&mut self, settled: bool) -> Option<Event> {
        if self.has_too_much_unsent() {
            return Some(Event::Ended(Cause::NotReading));
        } else if !self.is_framed() {
            return None;
        } else if self.stdout_ended {
            let is_missed = self.process.stdin.level().read <= self.last_sent.start;
            let ending = if is_missed { Event::Missed } else { Event::Ended };
            return match &self.exit {
                Some(exit) => settled.then(|| ending(Cause::Exited(exit.clone()))),
                None => Some(Event::Ended(Cause::ClosedStdout)),
            };
        }
        // Its output is looked at last, since on another thread it may write up to going idle.
        let is_idle = settled && self.unsent.is_empty() && self.process.is_idle();
        if !is_idle || self.reported_idle || self.process.stdout.level().unread() > 0 {
            return None;
        }
        self.reported_idle = true;
        let (unfinished, head) = self.framer.as_mut()?.abandon();
        if !head.is_empty() {
            self.log.write("stdout", &LogLine::new(&head));
        }
        self.report_discarded();
        Some(Event::Idle { unfinished })
    }

    /// The end of the log, brought up to date.
    pub(crate) fn tail(&mut self) -> &Tail<Audience> {
        self.pump_stderr(&Context::from_waker(Waker::noop()));
        self.drain.flush(|line| self.log.write("stderr", &line));
        self.report_discarded();
        &self.log.tail
    }

    fn has_too_much_unsent(&self) -> bool {
        self.unsent.len() > MAX_UNSENT || self.unsent_bytes > MAX_UNSENT_BYTES
    }

    fn meter_pipes(&mut self) {
        let Some(meters) = &self.log.meters else { return };
        let levels =
            [self.process.stdin.level(), self.process.stdout.level(), self.process.stderr.level()];
        for ((level, since), total) in
            levels.iter().zip(&mut self.blocked_since).zip(&meters.blocked)
        {
            if let Some(since) = mem::replace(since, (level.held > 0).then(Instant::now)) {
                total.inc_by(since.elapsed().as_secs_f64());
            }
        }
    }

    fn log_denials(&mut self) {
        let Some(news) = self.process.access_log.take() else { return };
        for trouble in news.accesses.troubles() {
            self.log.trouble(&trouble);
        }
        for sentence in &news.used_lacks {
            self.log.lack(sentence);
        }
        for sentence in &news.announcements {
            self.log.announce(sentence);
        }
        if let Some(address) = news.pages.last() {
            self.page = Some(self.log.logger.masked(address).to_string());
        }
        if !news.accesses.is_empty() {
            self.unrecorded.get_or_insert_default().absorb(&news.accesses);
        }
        self.requests.extend(news.requests);
        self.requests.truncate(OutgoingRequest::MAX);
    }

    fn pump_stderr(&mut self, cx: &Context<'_>) -> bool {
        let Poll::Ready(Ok(bytes)) = self.process.stderr.poll_read(cx, LOG_TURN) else {
            return false;
        };
        self.take_stderr(&bytes);
        true
    }

    /// Whether everything given to [`Instance::take_stdout`] has been framed.
    pub(crate) fn is_framed(&self) -> bool {
        self.framing.is_none() && self.unframed.is_empty()
    }

    /// Pending also when there is nothing to frame.
    fn poll_line(&mut self, cx: &mut Context<'_>) -> Poll<Option<Incoming>> {
        if let Some(mut framer) = self
            .framer
            .take_if(|framer| self.may_spill && framer.is_slow(&self.unframed, &IN_MEMORY))
        {
            let mut input = mem::take(&mut self.unframed);
            self.framing = Some(Box::pin(blocking::run(move || {
                let line = framer.next(&mut input).map(Incoming::new);
                (framer, input, line)
            })));
        }
        match (&mut self.framing, &mut self.framer) {
            (Some(framing), _) => framing.poll_unpin(cx).map(|(framer, rest, line)| {
                (self.framing, self.framer, self.unframed) = (None, Some(framer), rest);
                cx.waker().wake_by_ref();
                line
            }),
            (None, Some(framer)) if !self.unframed.is_empty() => {
                Poll::Ready(framer.next(&mut self.unframed).map(Incoming::new))
            }
            _ => Poll::Pending,
        }
    }

    fn report_discarded(&mut self) {
        let discarded = self.drain.take_discarded();
        if discarded > 0 {
            let size = Size(discarded);
            let message = format_args!("discarded {size} from log lines that were too long");
            self.log.logger.warn(None, message);
        }
    }
}
