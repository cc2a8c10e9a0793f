//! A guest's files.

pub(crate) mod file_stream;
pub(crate) mod meter;
pub(crate) mod private;
pub(crate) mod quota;
pub(crate) mod replacement;
