//! Linux, macOS and their relatives.

pub(crate) mod children;
#[cfg(target_os = "linux")]
mod confinement;
pub(crate) mod files;
pub(crate) mod locks;

use std::fs::{self, DirBuilder, File, Permissions};
use std::io::{self, ErrorKind};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::fs::{DirBuilderExt, FileExt, MetadataExt, PermissionsExt};
use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};

pub(crate) use dirs::{cache_dir, config_dir, data_local_dir as data_dir};
use rustix::event::{PollFd, PollFlags};
use rustix::fs::{FileType, OFlags};
use rustix::io::Errno;
use tokio::net::UnixStream;
use tokio::net::unix::pipe;
use tokio::signal::unix::{SignalKind, signal};

use super::{FileVersion, Stdio};

/// The flags that descriptors had before we made them non-blocking. Other processes share them.
pub(crate) struct RestoreStdio(Vec<(OwnedFd, OFlags)>);

/// Pipes and sockets are served by the I/O thread itself. Files and terminals, which cannot be
/// polled everywhere, go through tokio's blocking threads.
pub(crate) fn stdio() -> io::Result<Stdio> {
    let mut restore = RestoreStdio(Vec::new());
    let (stdin, stdout) = (restore.take(io::stdin().as_fd())?, restore.take(io::stdout().as_fd())?);
    Ok(Stdio {
        input: match stdin {
            (FileType::Fifo, fd) => Box::new(pipe::Receiver::from_owned_fd(fd)?),
            (FileType::Socket, fd) => Box::new(socket(fd)?),
            _ => Box::new(tokio::io::stdin()),
        },
        output: match stdout {
            (FileType::Fifo, fd) => Box::new(pipe::Sender::from_owned_fd(fd)?),
            (FileType::Socket, fd) => Box::new(socket(fd)?),
            _ => Box::new(tokio::io::stdout()),
        },
        restore,
    })
}

/// Starts listening for requests to stop. The future completes at the first.
pub(crate) fn shutdown_signal() -> io::Result<impl Future<Output = ()>> {
    // Once handled, passing a file size limit fails the write instead of killing the process.
    drop(signal(SignalKind::from_raw(rustix::process::Signal::XFSZ.as_raw()))?);
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}

/// Writes all of `bytes`, without the standard library's lock, which a stuck write would keep.
pub(crate) fn write_stderr(mut bytes: &[u8]) -> io::Result<()> {
    let stderr = rustix::stdio::stderr();
    while !bytes.is_empty() {
        match rustix::io::write(stderr, bytes) {
            Ok(written) => bytes = &bytes[written..],
            // Whoever shares the descriptor may have made it non-blocking.
            Err(Errno::AGAIN) => {
                let _ = rustix::event::poll(&mut [PollFd::new(&stderr, PollFlags::OUT)], None);
            }
            Err(Errno::INTR) => {}
            Err(error) => return Err(error.into()),
        }
    }
    Ok(())
}

/// Whether a write to stderr would go ahead now.
pub(crate) fn stderr_has_room() -> bool {
    let stderr = rustix::stdio::stderr();
    let mut asked = [PollFd::new(&stderr, PollFlags::OUT)];
    let polled = rustix::event::poll(&mut asked, Some(&rustix::event::Timespec::default()));
    polled.is_ok() && asked[0].revents() == PollFlags::OUT
}

pub(crate) fn read_exact_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<()> {
    file.read_exact_at(buffer, offset)
}

/// Makes the `len` bytes at `start` those of `file` from `offset` on. Pages are read when they are
/// first used, and copied when they are first changed.
///
/// # Safety
///
/// They must be whole pages of a mapping of this process's, which nothing else is using. The file must not change.
#[expect(unsafe_code, reason = "it replaces pages")]
pub(crate) unsafe fn overlay(
    file: &File,
    offset: u64,
    start: *mut u8,
    len: usize,
) -> io::Result<()> {
    use rustix::mm::{MapFlags, ProtFlags, mmap};
    let (access, kind) = (ProtFlags::READ | ProtFlags::WRITE, MapFlags::PRIVATE | MapFlags::FIXED);
    // SAFETY: the caller gives up what was there.
    unsafe { mmap(start.cast(), len, access, kind, file, offset) }?;
    Ok(())
}

pub(crate) fn file_version(file: &fs::Metadata) -> Option<FileVersion> {
    let changed = Duration::new(file.ctime().try_into().ok()?, file.ctime_nsec().try_into().ok()?);
    Some(FileVersion { device: file.dev(), inode: file.ino(), changed: UNIX_EPOCH + changed })
}

/// Whether an open file no longer has a name.
pub(crate) fn is_deleted(file: &fs::Metadata) -> bool {
    file.nlink() == 0
}

/// Lets the I/O thread run ahead of this one. Only Linux gives each thread its own niceness.
pub(crate) fn deprioritize_thread() {
    if cfg!(target_os = "linux") {
        let _ = rustix::process::nice(5);
    }
}

/// Keeps the process out of reach of a signal that is sent to our whole group.
pub(crate) fn detach(command: &mut std::process::Command) {
    std::os::unix::process::CommandExt::process_group(command, 0);
}

/// Gives the system the memory that the allocator has kept. Only glibc's must be told to.
pub(crate) fn release_free_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    #[expect(unsafe_code, reason = "the call has no safe wrapper")]
    // SAFETY: it takes no pointer, and may be called on any thread at any time.
    unsafe {
        libc::malloc_trim(0);
    }
}

/// Lets every user read a file or a folder, and no other change it.
pub(crate) fn make_public(path: &Path) -> io::Result<()> {
    let is_executable = fs::metadata(path)?.permissions().mode() & 0o100 != 0;
    fs::set_permissions(path, Permissions::from_mode(if is_executable { 0o755 } else { 0o644 }))
}

/// Makes a new file readable by this user alone.
pub(crate) fn make_private(file: &File) -> io::Result<()> {
    file.set_permissions(Permissions::from_mode(0o600))
}

/// Gives what root has made to the owner of `like`. Any other user's files are theirs already.
pub(crate) fn copy_owner(path: &Path, like: &fs::Metadata) -> io::Result<()> {
    if !rustix::process::geteuid().is_root() || like.uid() == 0 {
        return Ok(());
    }
    std::os::unix::fs::lchown(path, Some(like.uid()), Some(like.gid()))
}

/// Waits until no other runner is changing a file in `folder`. The turn lasts as long as the result.
pub(crate) fn lock_folder(folder: &Path) -> io::Result<File> {
    let opened = File::open(folder)?;
    // NFS cannot lock a folder, which is no reason to refuse a change.
    let _ = opened.lock();
    Ok(opened)
}

/// Where a guest finds the folder at this absolute path, by default.
pub(crate) fn guest_path(host: &Path) -> String {
    host.to_string_lossy().into()
}

/// How many descriptors this process may have open.
pub(crate) fn file_limit() -> usize {
    let limit = rustix::process::getrlimit(rustix::process::Resource::Nofile).current;
    limit.and_then(|limit| limit.try_into().ok()).unwrap_or(usize::MAX)
}

/// What `ulimit -v` has set, in bytes.
pub(crate) fn address_space_limit() -> Option<u64> {
    rustix::process::getrlimit(rustix::process::Resource::As).current
}

/// The usual soft limit is no more than one guest may use, which would leave the others none.
pub(crate) fn raise_file_limit() {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    // macOS refuses more than the second, whatever its hard limit says.
    for wanted in [maximum.unwrap_or(u64::MAX).min(1 << 20), 10_240] {
        let raise = || setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), maximum });
        if current.is_none_or(|current| current >= wanted) || raise().is_ok() {
            return;
        }
    }
}

pub(super) fn private_dir(path: &Path) -> io::Result<()> {
    match DirBuilder::new().mode(0o700).create(path) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
        created => return created,
    }
    let found = fs::symlink_metadata(path)?;
    if !found.is_dir() {
        Err(ErrorKind::NotADirectory.into())
    } else if found.uid() != rustix::process::geteuid().as_raw() {
        Err(io::Error::new(ErrorKind::PermissionDenied, "it belongs to another user"))
    } else if found.mode() & 0o077 != 0 {
        fs::set_permissions(path, Permissions::from_mode(0o700))
    } else {
        Ok(())
    }
}

fn socket(fd: OwnedFd) -> io::Result<UnixStream> {
    let socket = std::os::unix::net::UnixStream::from(fd);
    socket.set_nonblocking(true)?;
    UnixStream::from_std(socket)
}

impl RestoreStdio {
    fn take(&mut self, fd: BorrowedFd<'_>) -> io::Result<(FileType, OwnedFd)> {
        self.0.push((fd.try_clone_to_owned()?, rustix::fs::fcntl_getfl(fd)?));
        Ok((FileType::from_raw_mode(rustix::fs::fstat(fd)?.st_mode), fd.try_clone_to_owned()?))
    }
}

impl Drop for RestoreStdio {
    fn drop(&mut self) {
        for (fd, flags) in &self.0 {
            let _ = rustix::fs::fcntl_setfl(fd, *flags);
        }
    }
}
