//! A tool's `structuredContent`, when it is too large to send and its client requires it.

mod constraints;
mod shorten;
#[cfg(test)]
mod tests;

pub(super) use shorten::{Change, Shortened};
