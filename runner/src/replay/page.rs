//! A replay as one page, with no script and nothing to fetch.

use std::fmt::{self, Display};
use std::time::Duration;

use super::Story;
use super::contents::describe_file;
use super::results::{describe, heading, title};
use crate::check::html::{Escaped, Head};
use crate::grants::Secrets;
use crate::units::Elapsed;

const LEFT: f64 = 90.0;
const WIDTH: f64 = 800.0;
const LANE: f64 = 20.0;
const PITCH: f64 = 28.0;

/// Any more would lie on top of each other.
const MAX_MARKS: usize = 2000;

/// What is drawn of a wait between calls, so that an idle hour does not crowd them out.
const MAX_GAP: Duration = Duration::from_millis(250);

pub(crate) struct Page<'a>(pub &'a Story<'a>, pub &'a Secrets);

/// Something on a lane.
struct Mark {
    times: (Duration, Duration),
    has_failed: bool,
    title: String,
}

impl Display for Page<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self(story, _) = self;
        let header = &story.recording.header;
        write!(f, "{}", Head(&format!("runner replay: {}", header.guest)))?;
        writeln!(
            f,
            "<h1>{}</h1><p class=muted>{}</p>",
            Escaped(&header.guest),
            Escaped(&title(header))
        )?;
        let class = if story.agrees() { "good" } else { "bad" };
        writeln!(f, "<p class={class}>{}</p>", self.text(&story.conclusion()))?;
        story.ending().iter().try_for_each(|line| writeln!(f, "<p>{}</p>", self.text(line)))?;
        writeln!(
            f,
            "<h2>Timeline</h2><p class=muted>Red is what failed or was left open. Pauses between calls are shortened. Point at a mark to see what it is.</p>"
        )?;
        self.timeline(f)?;
        writeln!(f, "<h2>Calls</h2>")?;
        for (heading, lines) in story.sections() {
            writeln!(f, "<section><h3>{}</h3><pre>", self.text(&heading))?;
            lines.iter().try_for_each(|line| writeln!(f, "{}", self.text(line)))?;
            writeln!(f, "</pre></section>")?;
        }
        for (heading, marks) in [("Requests", self.requests()), ("Files", self.files())] {
            if !marks.is_empty() {
                writeln!(f, "<h2>{heading}</h2><table>")?;
                for Mark { times, title, .. } in &marks {
                    writeln!(f, "<tr><td class=time>{}<td>{}", Elapsed(times.0), self.text(title))?;
                }
                writeln!(f, "</table>")?;
            }
        }
        writeln!(f, "</html>")
    }
}

impl Page<'_> {
    fn timeline(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let account = &self.0.account;
        let moment = |time: &Duration| Mark {
            times: (*time, *time),
            has_failed: false,
            title: Elapsed(*time).to_string(),
        };
        let [stdin, stdout, stderr] =
            account.conversation.traffic.each_ref().map(|times| times.iter().map(moment).collect());
        let lanes = [
            ("calls", self.calls()),
            ("stdin", stdin),
            ("stdout", stdout),
            ("stderr", stderr),
            ("requests", self.requests()),
            ("files", self.files()),
        ];
        let drawn = shortening_pauses(&lanes[0].1, account.duration);
        let whole = drawn(account.duration).as_secs_f64().max(1e-6);
        let x = |time| LEFT + (WIDTH - 2.0) * drawn(time).as_secs_f64() / whole;
        let bottom = lanes.len() as f64 * PITCH + 10.0;
        write!(f, r#"<svg viewBox="0 0 900 {}" role="img" aria-label="Timeline">"#, bottom + 6.0)?;
        for ((name, marks), row) in lanes.iter().zip(0..) {
            let top = f64::from(row) * PITCH;
            write!(f, r#"<text y="{}" font-weight="600">{name}</text>"#, top + 14.0)?;
            write!(
                f,
                r#"<rect class="lane" x="{LEFT}" y="{top}" width="{WIDTH}" height="{LANE}"/>"#
            )?;
            let stride = marks.len().div_ceil(MAX_MARKS);
            let shown = marks
                .iter()
                .enumerate()
                .filter(|(index, mark)| index % stride == 0 || mark.has_failed);
            for (_, Mark { times, has_failed, title }) in shown {
                let (class, left) = (if *has_failed { "stall" } else { "level" }, x(times.0));
                let (width, title) = ((x(times.1) - left).max(2.0), self.text(title));
                write!(
                    f,
                    r#"<rect class="{class}" x="{left:.1}" y="{top}" width="{width:.1}" height="{LANE}"><title>{title}</title></rect>"#
                )?;
            }
        }
        let (right, end) = (LEFT + WIDTH, Elapsed(account.duration));
        write!(f, r#"<text x="{LEFT}" y="{bottom}">start</text>"#)?;
        writeln!(f, r#"<text x="{right}" y="{bottom}" text-anchor="end">{end}</text></svg>"#)
    }

    fn calls(&self) -> Vec<Mark> {
        let account = &self.0.account;
        let marks = account.conversation.calls.iter().enumerate().map(|(index, call)| Mark {
            times: (call.began, call.answer.as_ref().map_or(account.duration, |(time, _)| *time)),
            has_failed: call.has_failed(),
            title: heading(index, call),
        });
        marks.collect()
    }

    fn requests(&self) -> Vec<Mark> {
        let account = &self.0.account;
        let marks = account.requests.values().map(|request| Mark {
            times: request
                .status
                .or(request.error.as_ref().map(|_| 0))
                .map_or((request.times.0, account.duration), |_| request.times),
            has_failed: request.error.is_some()
                || request.status.is_none_or(|status| status >= 400),
            title: describe(request),
        });
        marks.collect()
    }

    fn files(&self) -> Vec<Mark> {
        let marks = self.0.account.files.iter().filter_map(|(path, file)| {
            let time = file.first_use?;
            Some(Mark { times: (time, time), has_failed: false, title: describe_file(path, file) })
        });
        let mut marks: Vec<_> = marks.collect();
        marks.sort_by_key(|mark| mark.times);
        marks
    }

    fn text(&self, text: &str) -> String {
        Escaped(&self.1.mask(text)).to_string()
    }
}

/// Gives the time at which each moment is drawn.
fn shortening_pauses(calls: &[Mark], end: Duration) -> impl Fn(Duration) -> Duration + use<> {
    // Each pause, with how much was left out before it.
    let (mut pauses, mut left_out) = (Vec::new(), Duration::ZERO);
    let mut busy_until = calls.first().map_or(end, |first| first.times.0);
    for (start, finish) in calls.iter().map(|call| call.times).chain([(end, end)]) {
        if let Some(excess) = start.checked_sub(busy_until + MAX_GAP) {
            pauses.push((busy_until + MAX_GAP, start, left_out));
            left_out += excess;
        }
        busy_until = busy_until.max(finish);
    }
    move |time| match pauses[..pauses.partition_point(|(from, ..)| *from <= time)].last() {
        Some((from, to, earlier)) => time - *earlier - (time.min(*to) - *from),
        None => time,
    }
}
