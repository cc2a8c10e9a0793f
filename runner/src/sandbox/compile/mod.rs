//! From a guest's file to code that is ready to run, and the memory that it starts from.

pub(crate) mod binary;
pub(crate) mod engine;
pub(crate) mod image;
pub(crate) mod needs;
pub(crate) mod saved_memory;
mod sections;
pub(crate) mod snapshot;
pub(crate) mod threading;
