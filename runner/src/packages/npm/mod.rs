//! Packages from npm, and the Node.js runtime that they share.

mod contents;
mod manifest;
mod project;
mod resolution;
mod runtime;
mod tool;

pub(super) use contents::wanted;
pub(crate) use resolution::Resolution;
