//! The browser as our child process: starting it, draining its log, and hearing of its end.

use std::ffi::OsString;
use std::io::{self, Read};
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::Arc;
use std::time::Duration;
use std::{env, thread};

use parking_lot::Mutex;
use tokio::sync::oneshot;
use tokio::time::timeout;

use super::Error;
use super::flags::Request;
use super::place::Place;
use super::program::Display;
use crate::lines::Drain;
use crate::platform::{self, Confinement, Leash, Piped, Reachable};
use crate::text;

/// What a program needs of the system in order to run and to draw text.
const LIBRARIES: [&str; 5] = ["/usr/lib", "/usr/lib64", "/lib", "/lib64", "/nix/store"];
const SYSTEM_FILES: &str = "/usr/share /usr/local/share/fonts /var/cache/fontconfig /etc/fonts \
    /etc/ld.so.cache /etc/localtime /etc/ssl/certs /etc/pki /etc/ca-certificates /etc/chromium \
    /etc/chromium-browser /etc/opt/chrome /etc/opt/edge /sys/devices/system/cpu /dev/urandom";

/// The variables of the user's that it has too.
const PASSED_ON: [&str; 4] = ["LANG", "LANGUAGE", "LC_ALL", "TZ"];

const MAX_LAST_WORDS: usize = 300;

/// Dropping it ends the browser, which first has a moment to save its profile.
pub(super) struct Process {
    _leash: Leash,
    ended: oneshot::Receiver<ExitStatus>,
    /// The latest line of its log, unless an earlier one was fatal.
    last_words: Arc<Mutex<String>>,
}

pub(super) struct Launched {
    pub process: Process,
    pub pipe: platform::Socket,
    pub proxy: TcpListener,
    pub confinement: Confinement,
    pub has_window: bool,
}

/// Blocks. `guest` is for the log.
pub(super) fn launch(
    program: &Path,
    request: &Request,
    place: &Place,
    guest: &str,
) -> Result<Launched, Error> {
    let display = Display::find().filter(|_| request.wants_window);
    let has_window = display.is_some() || (request.wants_window && cfg!(target_os = "macos"));
    let command = |proxy_port: u16| {
        let mut command = Command::new(program);
        let mut profile = OsString::from("--user-data-dir=");
        profile.push(&place.profile);
        command.args(request.flags()).arg(profile);
        command.arg(format!("--proxy-server=socks5://127.0.0.1:{proxy_port}"));
        command.args((!has_window).then_some("--headless"));
        // Chromium will not start with its sandbox as root.
        command.args(platform::is_root().then_some("--no-sandbox"));
        set_environment(&mut command, place, display.as_ref());
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped());
        command
    };
    let reachable = reachable(program, place, display.as_ref());
    let started = platform::start_piped(command, &reachable, &place.scratch, &place.lock);
    let Piped { mut child, leash, pipe, listener, confinement } =
        started.map_err(|error| Error::CannotRun(program.into(), error))?;

    let last_words = Arc::<Mutex<String>>::default();
    let log = child.stderr.take().expect("it was piped");
    let (name, words) = (guest.to_owned(), last_words.clone());
    thread::Builder::new().name("browser-log".into()).spawn(move || drain(log, &name, &words))?;
    let (sender, ended) = oneshot::channel();
    let wait = move || child.wait().map(|status| sender.send(status));
    thread::Builder::new().name("browser".into()).spawn(wait)?;

    let process = Process { _leash: leash, ended, last_words };
    Ok(Launched { process, pipe, proxy: listener, confinement, has_window })
}

impl Process {
    /// For when its pipe has closed. `Ok` if it has ended as it does when it is asked to.
    pub(super) async fn outcome(&mut self) -> Result<(), Error> {
        let status = match timeout(Duration::from_secs(2), &mut self.ended).await {
            Ok(Ok(status)) if status.success() => return Ok(()),
            Ok(Ok(status)) => status.to_string(),
            _ => "it closed its pipe".into(),
        };
        Err(Error::Ended(self.with_last_words(status)))
    }

    pub(super) fn with_last_words(&self, what: String) -> String {
        match self.last_words.lock().as_str() {
            "" => what,
            words => format!("{what}; its log ends with: {words}"),
        }
    }
}

fn set_environment(command: &mut Command, place: &Place, display: Option<&Display>) {
    command.env_clear().current_dir(&place.scratch);
    command.envs(PASSED_ON.iter().filter_map(|name| Some((name, env::var_os(name)?))));
    command.env("HOME", &place.scratch).env("PATH", "/nonexistent");
    command
        .env("DBUS_SESSION_BUS_ADDRESS", "disabled:")
        .env("DBUS_SYSTEM_BUS_ADDRESS", "disabled:");
    if cfg!(target_os = "linux") {
        // It makes a socket there, whose path must be short.
        command.env("TMPDIR", "/proc/self/cwd/tmp");
    }
    if let Some(display) = display {
        command.envs(display.variables.clone());
        command.arg(if display.is_wayland {
            "--ozone-platform=wayland"
        } else {
            "--ozone-platform=x11"
        });
    }
}

fn reachable(program: &Path, place: &Place, display: Option<&Display>) -> Reachable {
    let mut runs: Vec<PathBuf> = LIBRARIES.map(PathBuf::from).into();
    runs.extend(program.parent().map(PathBuf::from));
    runs.extend(interpreter_of(program));
    let mut reads: Vec<PathBuf> = SYSTEM_FILES.split(' ').map(PathBuf::from).collect();
    reads.extend(display.and_then(|display| display.authority.clone()));
    // Chromium's own sandbox writes its maps of users in /proc.
    let mut writes =
        vec![place.profile.clone(), place.scratch.clone(), "/dev/null".into(), "/proc".into()];
    writes.extend(display.map(|display| display.socket.clone()));
    Reachable { runs, reads, writes }
}

/// The user may have named a script.
fn interpreter_of(program: &Path) -> Option<PathBuf> {
    let mut start = Vec::new();
    std::fs::File::open(program).ok()?.take(256).read_to_end(&mut start).ok()?;
    let line = String::from_utf8_lossy(start.strip_prefix(b"#!")?);
    line.split_whitespace().next().map(PathBuf::from)
}

/// It has a thread of its own, so the log is read whatever else has stopped.
fn drain(mut log: impl Read, guest: &str, last_words: &Mutex<String>) -> io::Result<()> {
    let mut lines = Drain::default();
    let mut buffer = [0; 8192];
    loop {
        let length = match log.read(&mut buffer) {
            Ok(0) => return Ok(()),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            read => read?,
        };
        lines.push(&buffer[..length], |line| {
            // It complains without end of the bus that we have kept from it.
            if line.text.contains(":dbus/") {
                return;
            }
            let line = text::printable(&text::abridged(&line.text, MAX_LAST_WORDS)).into_owned();
            tracing::debug!(guest, "its browser says: {line}");
            let mut last_words = last_words.lock();
            if !last_words.contains(":FATAL:") {
                *last_words = line;
            }
        });
    }
}
