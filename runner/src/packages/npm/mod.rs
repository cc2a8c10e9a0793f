//! Packages from npm, and the Node.js runtime that they share.

mod contents;
mod manifest;
mod project;
mod resolution;
mod runtime;
mod tool;

pub(super) use contents::wanted;
pub(crate) use resolution::Resolution;
pub(super) use runtime::FILE_NAME as RUNTIME_NAME;
pub(crate) use tool::npm_version;
