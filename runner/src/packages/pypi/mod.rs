//! Packages from PyPI, and the Python runtime that they share.

mod adapting;
mod choosing;
mod contents;
mod installed;
mod missing;
mod newest;
mod project;
mod requirements_file;
mod resolution;
mod runtime;
mod uv;

pub(super) use contents::wanted;
pub(crate) use missing::MissingNative;
pub(crate) use resolution::Resolution;
pub(super) use runtime::FOLDER_NAME as RUNTIME_NAME;
pub(crate) use uv::uv_version;
