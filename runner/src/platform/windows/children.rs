//! A child process that cannot outlive its owner. The runner starts none on Windows.

use std::fs::File;
use std::io;
use std::path::Path;
use std::process::Command;

use crate::platform::{Piped, Reachable};

pub(crate) enum Socket {}
pub(crate) enum Leash {}

pub(crate) fn is_root() -> bool {
    false
}

pub(crate) fn register_socket(socket: Socket) -> io::Result<tokio::io::Empty> {
    match socket {}
}

pub(crate) fn start_piped(
    _command: impl Fn(u16) -> Command,
    _reachable: &Reachable,
    _scratch: &Path,
    _lock: &File,
) -> io::Result<Piped> {
    Err(io::Error::new(io::ErrorKind::Unsupported, "the runner starts no browser on Windows"))
}
