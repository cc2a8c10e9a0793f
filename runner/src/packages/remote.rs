//! A remote server's address, and the one guest that stands for every such server.

use std::fmt;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use url::{Host, Position, Url};

use super::store::NAME_LEN;
use super::{Error, Packages, Progress, digest};
use crate::grants::Target;
use crate::kit::TARGET;
use crate::{atomic_file, kit, text};

const TITLE: &str = "remote servers'";
const FOLDER: &str = "remote";

/// Left out of the name that a server's guest gets, since so many hosts have them.
const COMMON_LABELS: [&str; 4] = ["api", "mcp", "server", "www"];

/// It covers all that the guest is made from, so that each release of the runner finds its own.
pub(super) static FILE_NAME: LazyLock<String> = LazyLock::new(|| {
    let sources = kit::files_of(kit::REMOTE).flat_map(|(path, content)| [path.as_bytes(), content]);
    format!("{FOLDER}-{}.wasm", &digest(sources)[..NAME_LEN])
});

#[derive(Clone, Hash, PartialEq)]
pub(crate) struct Remote {
    /// It may name a variable in its path or its query.
    written: String,
    url: Url,
    pub target: Target,
}

impl Remote {
    pub(crate) const FORMS: &str =
        "https://HOST/PATH, with no user name or password; give a key with --header";

    pub(crate) fn has_scheme(text: &str) -> bool {
        let scheme = text.split_once("://").map(|(scheme, _)| scheme.to_lowercase());
        matches!(scheme.as_deref(), Some("http" | "https"))
    }

    pub(crate) fn parse(text: &str) -> Option<Self> {
        let written = text.trim().split('#').next()?;
        let url = Url::parse(written)
            .ok()
            .filter(|url| url.username().is_empty() && url.password().is_none())?;
        let target = Target::of_url(&url).filter(|_| !written.contains(char::is_whitespace))?;
        Some(Self { written: written.into(), url, target })
    }

    /// Whether nobody between here and there could read what is sent to it.
    pub(crate) fn is_private_to_reach(&self) -> bool {
        self.url.scheme() == "https" || self.target.is_loopback()
    }

    /// Its query may have a key, and seldom makes it another server.
    pub(super) fn without_query(&self) -> String {
        self.url[..Position::AfterPath].replace("$%7B", "${").replace("%7D", "}")
    }

    /// `mcp.linear.app` is `linear`.
    pub(super) fn default_name(&self) -> String {
        let Host::Domain(host) = &self.target.host else { return FOLDER.into() };
        let mut labels = host.split('.');
        labels.find(|label| !COMMON_LABELS.contains(label)).unwrap_or(FOLDER).into()
    }
}

impl fmt::Display for Remote {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.written)
    }
}

impl Packages {
    pub(super) fn remote_guest(&self, progress: Progress<'_>) -> Result<PathBuf, Error> {
        self.provide(TITLE, FOLDER, &FILE_NAME, progress, |workshop, _turn, path, progress| {
            let failure = |cause: String| Error::Runtime { title: TITLE, cause };
            kit::unpack(workshop, kit::REMOTE).map_err(|error| failure(error.to_string()))?;
            progress("compiling");
            let mut cargo = Command::new("cargo");
            cargo.args([
                "build",
                "--quiet",
                "--profile=guest",
                "--target",
                TARGET,
                "--target-dir=target",
            ]);
            let ran = cargo.current_dir(workshop).stdin(Stdio::null()).output();
            let ran = ran.map_err(|error| {
                failure(format!("cargo cannot be started ({error}); install Rust with rustup"))
            })?;
            if !ran.status.success() {
                let log = String::from_utf8_lossy(&ran.stderr);
                let advice = format!(
                    "if Rust lacks its WebAssembly target, run `rustup target add {TARGET}`"
                );
                return Err(failure(format!(
                    "{advice}. cargo says:\n{}",
                    text::abridged(log.trim(), 2000)
                )));
            }
            let built = workshop.join(format!("target/{TARGET}/guest/remote.wasm"));
            let guest = std::fs::read(&built).map_err(Error::io("read", &built))?;
            atomic_file::replace(path, &guest, path).map_err(Error::io("write", path))
        })
    }
}
