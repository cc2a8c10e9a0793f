//! From a guest's file to code that is ready to run, and the memory that it starts from.

pub(crate) mod bare;
pub(crate) mod binary;
pub(crate) mod compiler_process;
pub(crate) mod engine;
pub(crate) mod image;
pub(crate) mod needs;
pub(crate) mod saved_memory;
mod sections;
mod shipped;
pub(crate) mod snapshot;
pub(crate) mod threading;
