//! Makes other people's text safe and short enough to show.

use std::borrow::Cow;
use std::fmt::Write as _;
use std::io::{self, Write};

/// Spells out every character that a terminal would act on rather than print, newlines included.
pub(crate) fn printable(text: &str) -> Cow<'_, str> {
    escape(text, is_control)
}

/// Like [`printable`], for text that is meant to span lines.
pub(crate) fn printable_lines(text: &str) -> Cow<'_, str> {
    escape(text, |c| c != '\n' && is_control(c))
}

/// JSON text on one line, with the same meaning and nothing that a terminal would act on.
pub(crate) fn printable_json(json: &str) -> String {
    let mut out = String::with_capacity(json.len() + 1);
    for c in json.chars() {
        if is_control(c) {
            let _ = write!(out, "\\u{:04x}", u32::from(c));
        } else {
            out.push(c);
        }
    }
    out
}

/// Spells out, as JSON would, all that a reader could not see: codes, marks with no width, and tags.
pub(crate) fn visible(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    for c in text.chars() {
        let is_filler = matches!(c, '\u{115F}' | '\u{1160}' | '\u{2800}' | '\u{3164}' | '\u{FFA0}');
        // The library escapes whatever is not printed by itself.
        if is_filler || c.is_control() || (!c.is_ascii() && c.escape_debug().len() > 1) {
            for unit in c.encode_utf16(&mut [0; 2]) {
                let _ = write!(out, "\\u{unit:04x}");
            }
        } else {
            out.push(c);
        }
    }
    out
}

/// `word` as a POSIX shell would have to be given it.
pub(crate) fn shell_word(word: &str) -> Cow<'_, str> {
    // The library would quote a `=` too.
    if !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "=:/._-".contains(c)) {
        return word.into();
    }
    shlex::try_quote(&printable(word)).unwrap_or_default().into_owned().into()
}

/// At most `max` bytes of `text`, followed by `...` if that is not all of it.
pub(crate) fn abridged(text: &str, max: usize) -> Cow<'_, str> {
    if text.len() <= max {
        return text.into();
    }
    format!("{}...", &text[..text.floor_char_boundary(max)]).into()
}

/// The last index at or before `at` that does not split a UTF-8 character of `bytes`.
pub(crate) fn char_boundary(bytes: &[u8], at: usize) -> usize {
    let splits = |i: usize| bytes.get(i).is_some_and(|byte| byte & 0xC0 == 0x80);
    (at.saturating_sub(3)..=at).rev().find(|&i| !splits(i)).unwrap_or(at).min(bytes.len())
}

/// Writes text that comes in pieces, and knows whether its last line has ended.
pub(crate) struct Lines<W> {
    out: W,
    /// Whether to make the text [`printable_lines`] first.
    escape: bool,
    /// The last character so far, which may not be whole.
    carry: Vec<u8>,
    mid_line: bool,
}

impl<W: Write> Lines<W> {
    pub(crate) fn new(out: W, escape: bool) -> Self {
        Self { out, escape, carry: Vec::new(), mid_line: false }
    }

    pub(crate) fn end_line(&mut self) -> io::Result<()> {
        if self.mid_line {
            self.write_all(b"\n")?;
        }
        self.release(self.carry.len())
    }

    fn release(&mut self, len: usize) -> io::Result<()> {
        let text: Vec<u8> = self.carry.drain(..len).collect();
        self.out.write_all(printable_lines(&String::from_utf8_lossy(&text)).as_bytes())
    }
}

impl<W: Write> Write for Lines<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let Some(&last) = bytes.last() else { return Ok(0) };
        self.mid_line = last != b'\n';
        if self.escape {
            self.carry.extend_from_slice(bytes);
            self.release(char_boundary(&self.carry, self.carry.len() - 1))?;
        } else {
            self.out.write_all(bytes)?;
        }
        Ok(bytes.len())
    }

    /// Only the beginning of a character is still held back.
    fn flush(&mut self) -> io::Result<()> {
        if str::from_utf8(&self.carry).is_ok() {
            self.release(self.carry.len())?;
        }
        self.out.flush()
    }
}

/// Control codes, line separators, and the marks that reorder the text around them.
fn is_control(c: char) -> bool {
    (c.is_control() && c != '\t') || matches!(c, '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}')
}

fn escape(text: &str, needs_escape: impl Fn(char) -> bool) -> Cow<'_, str> {
    if !text.contains(&needs_escape) {
        return text.into();
    }
    let mut out = String::with_capacity(text.len() + 16);
    for c in text.chars() {
        if needs_escape(c) {
            let _ = write!(out, "{}", c.escape_default());
        } else {
            out.push(c);
        }
    }
    out.into()
}
