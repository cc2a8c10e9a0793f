//! A child process that cannot outlive its owner.

use std::fs::File;
use std::io;
use std::net::{Ipv4Addr, TcpListener};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, ChildStdin, Command, Stdio};

use crate::platform::{Piped, Reachable};

pub(crate) type Socket = UnixStream;

/// It waits for the end of its stdin, which comes however the runner ends. The child's process group `$1`
/// then has three seconds to end by itself. Its stdout is the lock, which so lasts until the folder `$2` is gone.
const WARDEN: &str = r#"
    read -r _
    tries=0
    while kill -s 0 -- "-$1"; do
        [ $((tries += 1)) -lt 60 ] || { kill -s KILL -- "-$1"; sleep 0.2; break; }
        sleep 0.05
    done
    rm -rf -- "$2"
"#;

/// Dropping it ends the child and all that that has started.
///
/// Nothing in this process could do so after `kill -9`, so a small process of its own does.
pub(crate) struct Leash {
    _stdin: Option<ChildStdin>,
}

pub(crate) fn is_root() -> bool {
    rustix::process::geteuid().is_root()
}

pub(crate) fn register_socket(socket: Socket) -> io::Result<tokio::net::UnixStream> {
    socket.set_nonblocking(true)?;
    tokio::net::UnixStream::from_std(socket)
}

/// `command` is given the listener's port. Once the child has ended, `scratch` is deleted and `lock` let go.
pub(crate) fn start_piped(
    command: impl Fn(u16) -> Command,
    reachable: &Reachable,
    scratch: &Path,
    lock: &File,
) -> io::Result<Piped> {
    let (pipe, theirs) = UnixStream::pair()?;
    // It must not be at 3 or 4 already.
    let theirs = rustix::io::fcntl_dupfd_cloexec(theirs, 5)?;
    let spawn = |command: Command| spawn_with_pipe(command, &theirs);
    let (mut child, listener, confinement) = start_confined(&command, reachable, spawn)?;
    match leash(&child, scratch, lock) {
        Ok(leash) => Ok(Piped { child, leash, pipe, listener, confinement }),
        Err(error) => {
            child.kill().and_then(|()| child.wait())?;
            Err(error)
        }
    }
}

#[cfg(target_os = "linux")]
use super::confinement::start_confined;

#[cfg(not(target_os = "linux"))]
fn start_confined(
    command: &impl Fn(u16) -> Command,
    _: &Reachable,
    spawn: impl Fn(Command) -> io::Result<Child>,
) -> io::Result<(Child, TcpListener, crate::platform::Confinement)> {
    let (listener, port) = listen_on_loopback()?;
    Ok((spawn(command(port))?, listener, Default::default()))
}

pub(super) fn listen_on_loopback() -> io::Result<(TcpListener, u16)> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    let port = listener.local_addr()?.port();
    Ok((listener, port))
}

#[expect(unsafe_code, reason = "std passes on no descriptor but the first three")]
fn spawn_with_pipe(mut command: Command, pipe: &OwnedFd) -> io::Result<Child> {
    let pipe = pipe.as_raw_fd();
    let place_pipe = move || {
        // SAFETY: `pipe` is open until this function returns, and the child uses its own 3 and 4 for nothing else.
        let failed = [3, 4].into_iter().any(|place| unsafe { libc::dup2(pipe, place) } < 0);
        if failed { Err(io::Error::last_os_error()) } else { Ok(()) }
    };
    // SAFETY: the closure only makes system calls.
    unsafe { command.pre_exec(place_pipe) }.process_group(0).spawn()
}

fn leash(child: &Child, scratch: &Path, lock: &File) -> io::Result<Leash> {
    let mut warden = Command::new("/bin/sh");
    warden.args(["-c", WARDEN, "runner-browser-warden", &child.id().to_string()]).arg(scratch);
    warden.env_clear().env("PATH", "/usr/bin:/bin:/run/current-system/sw/bin").current_dir("/");
    warden.stdin(Stdio::piped()).stdout(lock.try_clone()?).stderr(Stdio::null());
    // A signal to the runner's group, as from Ctrl+C, must not reach it.
    let mut warden = warden.process_group(0).spawn()?;
    let leash = Leash { _stdin: warden.stdin.take() };
    std::thread::Builder::new().name("browser-warden".into()).spawn(move || warden.wait())?;
    Ok(leash)
}
