//! Which program is the browser, and whether it can have a window.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs};

use super::Error;

/// Only the system's own places are looked in. A guest may be able to write to a folder on the `PATH`.
const INSTALLED: [&str; 9] = [
    "/opt/google/chrome/chrome",
    "/usr/lib/chromium/chromium",
    "/usr/lib64/chromium/chromium",
    "/usr/lib/chromium-browser/chromium-browser",
    "/usr/lib64/chromium-browser/chromium-browser",
    "/opt/microsoft/msedge/msedge",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    "/Applications/Microsoft Edge.app/Contents/MacOS/Microsoft Edge",
];

/// `named` is the user's choice. What is on the `PATH` is usually a script that adds flags and
/// extensions, so for such a one it gives the program that the script would start.
pub(crate) fn find(named: Option<&Path>) -> Result<PathBuf, Error> {
    if cfg!(windows) {
        return Err(Error::OnWindows);
    }
    let Some(named) = named else {
        return INSTALLED
            .iter()
            .map(PathBuf::from)
            .find(|path| path.is_file())
            .ok_or(Error::NotFound);
    };
    let real = fs::canonicalize(named).map_err(|error| Error::CannotRun(named.into(), error))?;
    let name = real.file_name().unwrap_or_default().to_string_lossy();
    let behind = match &*name {
        name if name.starts_with("google-chrome") => Some(real.with_file_name("chrome")),
        name if name.starts_with("microsoft-edge") => Some(real.with_file_name("msedge")),
        name if real.starts_with("/usr/bin") => {
            INSTALLED.iter().map(PathBuf::from).find(|path| path.ends_with(name) && path.is_file())
        }
        _ => None,
    };
    Ok(behind.filter(|path| path.is_file()).unwrap_or(real))
}

pub(crate) fn has_display() -> bool {
    cfg!(target_os = "macos") || Display::find().is_some()
}

/// What a browser needs to show a window, under X11 or Wayland.
pub(super) struct Display {
    pub variables: Vec<(&'static str, OsString)>,
    pub socket: PathBuf,
    /// The file with the key to the socket.
    pub authority: Option<PathBuf>,
    pub is_wayland: bool,
}

impl Display {
    /// One on another machine does not count, since the browser has no network but the proxy.
    pub(super) fn find() -> Option<Self> {
        let is_there = |display: &Self| display.socket.exists();
        Self::wayland().filter(is_there).or_else(|| Self::x11().filter(is_there))
    }

    fn wayland() -> Option<Self> {
        let folder = PathBuf::from(env::var_os("XDG_RUNTIME_DIR").unwrap_or_default());
        let socket = folder.join(env::var_os("WAYLAND_DISPLAY").filter(|name| !name.is_empty())?);
        let variables = vec![("WAYLAND_DISPLAY", socket.clone().into())];
        Some(Self { variables, socket, authority: None, is_wayland: true })
    }

    fn x11() -> Option<Self> {
        let name = env::var("DISPLAY").ok()?;
        let number: u32 = name.strip_prefix(':')?.split('.').next()?.parse().ok()?;
        let usual = || Some(env::home_dir()?.join(".Xauthority"));
        let authority = env::var_os("XAUTHORITY").map(PathBuf::from).or_else(usual);
        let mut variables = vec![("DISPLAY", name.into())];
        variables.extend(authority.clone().map(|file| ("XAUTHORITY", file.into())));
        let socket = format!("/tmp/.X11-unix/X{number}").into();
        Some(Self { variables, socket, authority, is_wayland: false })
    }
}
