//! Compiles a large guest into the cache in a process of its own.
//!
//! That process finishes even if a client kills the runner for being slow, so the next start is quick.
//! And all the memory that compiling takes goes back to the system when it ends.

use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::{env, io};

use crate::platform;
use crate::store::{Cache, Turn};

static IS_AVAILABLE: AtomicBool = AtomicBool::new(false);

/// Says that this program has the command `precompile`. An app that embeds the library does not.
pub(crate) fn allow_compiler_process() {
    IS_AVAILABLE.store(true, Ordering::Relaxed);
}

/// Waits for it. Only the cache shows whether it has succeeded.
pub(super) fn run(wasm: &Path, cache: &Cache, turn: &Turn) -> io::Result<()> {
    if !IS_AVAILABLE.load(Ordering::Relaxed) {
        return Err(io::ErrorKind::Unsupported.into());
    }
    let (cache_dir, key_dir) = cache.folders();
    let mut command = Command::new(env::current_exe()?);
    command.arg("precompile").arg("--cache-dir").arg(cache_dir).arg("--data-dir").arg(key_dir);
    command.arg("--").arg(wasm);
    // With the locked file as its stdin, it keeps the turn until it ends. It has none of our client's pipes.
    command.stdin(turn.file.try_clone()?).stdout(Stdio::null()).stderr(Stdio::null());
    platform::detach(&mut command);
    command.status().map(drop)
}
