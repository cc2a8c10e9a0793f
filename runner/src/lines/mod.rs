//! Bytes to lines: the drain for stderr, and the framer for messages.
//!
//! Both take whatever they are given and have no way to stop, so neither can be the reader that
//! quit. What they produce does not depend on how their input was cut into chunks.

mod drain;
mod framer;
#[cfg(test)]
mod tests;

pub(crate) use drain::{Drain, LogLine, OVERFULL, TRUNCATED, Tail};
pub(crate) use framer::{Fault, Frame, Framer};

/// Splits `bytes` into pieces of lines, telling for each whether a line feed ended it.
fn pieces(mut bytes: &[u8]) -> impl Iterator<Item = (&[u8], bool)> {
    std::iter::from_fn(move || match memchr::memchr(b'\n', bytes) {
        Some(end) => {
            let piece = &bytes[..end];
            bytes = &bytes[end + 1..];
            Some((piece, true))
        }
        None if bytes.is_empty() => None,
        None => Some((std::mem::take(&mut bytes), false)),
    })
}
