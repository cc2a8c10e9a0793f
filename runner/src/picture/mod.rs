//! Makes a smaller copy of a picture that nobody has vouched for, in bounded memory and time.
//!
//! The decoders are all safe Rust. Everything here blocks.

mod decode;
mod encode;
mod error;
mod pixels;
mod shrink;
#[cfg(test)]
mod tests;
mod turns;

pub(crate) use decode::{Format, MAX_FILE};
pub(crate) use error::Error;
pub(crate) use shrink::{Shrunk, shrink};
