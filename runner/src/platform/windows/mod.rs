//! Windows.

#![expect(
    unsafe_code,
    reason = "the standard library has no access lists, locks on ranges or thread priorities"
)]

mod access;
pub(crate) mod children;
pub(crate) mod files;
pub(crate) mod locks;
mod paths;

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::os::windows::fs::FileExt;
use std::path::{Path, PathBuf};

use tokio::signal::windows::{ctrl_break, ctrl_c, ctrl_close, ctrl_shutdown};
use windows_sys::Win32::System::Threading::{
    DETACHED_PROCESS, GetCurrentThread, SetThreadPriority, THREAD_PRIORITY_BELOW_NORMAL,
};

pub(super) use self::access::private_dir;
pub(crate) use self::paths::guest_path;
use super::{FileVersion, Stdio};

/// The standard handles are used as they are found, so there is nothing to put back.
pub(crate) struct RestoreStdio;

/// As for npm, uv and the MCP clients, the variable counts for more than the system's own setting.
pub(crate) fn config_dir() -> Option<PathBuf> {
    folder_in("APPDATA").or_else(dirs::config_dir)
}

pub(crate) fn data_dir() -> Option<PathBuf> {
    folder_in("LOCALAPPDATA").or_else(dirs::data_local_dir)
}

pub(crate) fn cache_dir() -> Option<PathBuf> {
    data_dir()
}

fn folder_in(variable: &str) -> Option<PathBuf> {
    std::env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute())
}

/// Windows has no such limit.
pub(crate) fn raise_file_limit() {}

pub(crate) fn address_space_limit() -> Option<u64> {
    None
}

pub(crate) fn file_limit() -> usize {
    usize::MAX
}

/// Anonymous pipes cannot be polled, so both directions go through tokio's blocking threads.
pub(crate) fn stdio() -> io::Result<Stdio> {
    let (input, output) = (Box::new(tokio::io::stdin()), Box::new(tokio::io::stdout()));
    Ok(Stdio { input, output, restore: RestoreStdio })
}

/// Starts listening for requests to stop. The future completes at the first.
pub(crate) fn shutdown_signal() -> io::Result<impl Future<Output = ()>> {
    let (mut interrupt, mut quit) = (ctrl_c()?, ctrl_break()?);
    let (mut close, mut shutdown) = (ctrl_close()?, ctrl_shutdown()?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = quit.recv() => {}
            _ = close.recv() => {}
            _ = shutdown.recv() => {}
        }
    })
}

pub(crate) fn write_stderr(bytes: &[u8]) -> io::Result<()> {
    io::stderr().write_all(bytes)
}

/// Anonymous pipes cannot be asked.
pub(crate) fn stderr_has_room() -> bool {
    false
}

pub(crate) fn read_exact_at(file: &File, mut buffer: &mut [u8], mut offset: u64) -> io::Result<()> {
    while !buffer.is_empty() {
        match file.seek_read(buffer, offset)? {
            0 => return Err(ErrorKind::UnexpectedEof.into()),
            read => (buffer, offset) = (&mut buffer[read..], offset + read as u64),
        }
    }
    Ok(())
}

/// Lets the I/O thread run ahead of this one.
pub(crate) fn deprioritize_thread() {
    // SAFETY: the handle is a constant that always means the calling thread.
    unsafe { SetThreadPriority(GetCurrentThread(), THREAD_PRIORITY_BELOW_NORMAL) };
}

/// Makes the `len` bytes at `start` those of `file` from `offset` on. Windows cannot map a file
/// over part of a reservation, so it is read.
///
/// # Safety
///
/// They must be whole pages of a mapping of this process's, which nothing else is using. The file must not change.
pub(crate) unsafe fn overlay(
    file: &File,
    offset: u64,
    start: *mut u8,
    len: usize,
) -> io::Result<()> {
    // SAFETY: the caller has those bytes to itself.
    read_exact_at(file, unsafe { std::slice::from_raw_parts_mut(start, len) }, offset)
}

/// Programs can set all of a file's times here.
pub(crate) fn file_version(_: &fs::Metadata) -> Option<FileVersion> {
    None
}

/// Whether an open file no longer has a name. The standard library cannot tell, so it may not.
pub(crate) fn is_deleted(_: &fs::Metadata) -> bool {
    true
}

/// A new file takes its access list from its folder.
pub(crate) fn copy_owner(_: &Path, _: &fs::Metadata) -> io::Result<()> {
    Ok(())
}

/// A folder cannot be locked, so one file of the user's stands for all.
pub(crate) fn lock_folder(_: &Path) -> io::Result<File> {
    let file = File::create(std::env::temp_dir().join("wasi-mcp-runner.lock"))?;
    file.lock()?;
    Ok(file)
}

/// A new file has taken the access list of its folder already.
pub(crate) fn make_private(_: &File) -> io::Result<()> {
    Ok(())
}

/// Keeps the process out of reach of our console's events.
pub(crate) fn detach(command: &mut std::process::Command) {
    std::os::windows::process::CommandExt::creation_flags(command, DETACHED_PROCESS);
}

/// The system's heap gives memory back by itself.
pub(crate) fn release_free_memory() {}

/// An image that is built here gives its files modes of its own, so it is enough that this one is there.
pub(crate) fn make_public(path: &Path) -> io::Result<()> {
    std::fs::metadata(path).map(drop)
}
