//! Runs uv, with the user's index settings and with no code of a package run.

use std::path::Path;
use std::process::{Command, Stdio};
use std::{env, fs};

use super::resolution::{Entries, Versions, entries_of};
use super::runtime::held;
use crate::packages::Error;
use crate::packages::choice::{Network, PATIENCE_SECONDS};
use crate::text;

/// Within a tree, the folder that the packages are in.
pub(super) const SITE: &str = "site";

/// The first that writes `pylock.toml`.
const OLDEST: &str = "0.6.15";

/// No package has a later version.
pub(super) const BEYOND_ALL: &str = "99999999";

/// These override the user's settings. Every machine gets the same wheels, those for Linux. Only
/// their Python is used, and a source distribution would have to be run to be built.
const SETTINGS: [&str; 6] = [
    "--python-version=3.14",
    "--python-platform=x86_64-manylinux_2_36",
    "--only-binary=:all:",
    "--no-sources",
    "--color=never",
    "--quiet",
];

/// uv, at work in a folder of ours.
pub(super) struct Uv<'a> {
    pub folder: &'a Path,
    pub network: Network,
    /// What to call the packages in a message.
    pub subject: String,
}

pub(super) enum Failure {
    /// No versions meet the requirements, as uv explains at length.
    Unsatisfiable(String),
    Other(Error),
}

impl Uv<'_> {
    /// Fails only if the index does not answer about the package called `name`.
    pub(super) fn require_index(&self, name: &str) -> Result<(), Error> {
        self.write("wanted.txt", &format!("{name}>{BEYOND_ALL}"))?;
        let mut uv = self.command(&["compile", "wanted.txt", "--no-deps", "--no-cache"]);
        if env::var_os("UV_HTTP_TIMEOUT").is_none() {
            uv.env("UV_HTTP_TIMEOUT", PATIENCE_SECONDS.to_string());
        }
        match self.run(uv.env("UV_HTTP_RETRIES", "0")) {
            Err(Failure::Other(error @ Error::Offline { .. })) => Err(error),
            _ => Ok(()),
        }
    }

    /// Each version in `preferred` is kept if it can be. Native packages are held to the runtime's.
    pub(super) fn resolve(
        &self,
        requirements: &[String],
        constraints: &[String],
        preferred: &Versions,
    ) -> Result<Entries, Failure> {
        self.write("wanted.txt", &requirements.join("\n"))?;
        self.write("held.txt", &[constraints, &held()].concat().join("\n"))?;
        let all = ["compile", "wanted.txt", "--constraints=held.txt"];
        if preferred.is_empty() {
            return self.lock(&all);
        }
        // uv prefers the versions that are in the file which it is to write.
        let pins = preferred.iter().map(|(name, version)| format!("{name}=={version}\n"));
        self.write("chosen.txt", &pins.collect::<String>())?;
        self.run(self.asking_afresh(&all).args(["-o", "chosen.txt"]))?;
        self.lock(&["compile", "chosen.txt", "--no-deps"])
    }

    /// The best release for `requirements` that has a wheel, whatever that needs in its turn.
    pub(super) fn resolve_alone(&self, requirements: &[String]) -> Result<Entries, Failure> {
        self.write("wanted.txt", &requirements.join("\n"))?;
        self.lock(&["compile", "wanted.txt", "--no-deps"])
    }

    /// `locked` is a requirements file with hashes.
    pub(super) fn install(&self, locked: &str) -> Result<(), Error> {
        self.write("locked.txt", locked)?;
        let mut uv = self.command(&["install", "--requirements=locked.txt", "--target", SITE]);
        uv.args(["--no-deps", "--require-hashes", "--link-mode=copy", "--no-compile-bytecode"]);
        self.run(&mut uv).map_err(|failure| self.explain(failure))
    }

    pub(super) fn explain(&self, failure: Failure) -> Error {
        let log = match failure {
            Failure::Unsatisfiable(log) => log,
            Failure::Other(error) => return error,
        };
        let cause = if log.contains("not found in the package registry") {
            "the index has no such package, or not for you".into()
        } else if let Some(held) = held_in(&log) {
            format!(
                "it cannot use the one version of a native package that the runtime has, {held}"
            )
        } else if lacks_wheel(&log) {
            "it needs a package that has been withdrawn or has no wheel for Python 3.14, and none is built from source"
                .into()
        } else if log.contains("there is no version of") {
            "the index has no such version".into()
        } else {
            String::from("uv failed")
        };
        self.failure(format!("{cause} (uv says: {})", gist(&log)))
    }

    pub(super) fn failure(&self, cause: String) -> Error {
        Error::Fetch { package: self.subject.clone(), cause }
    }

    fn lock(&self, arguments: &[&str]) -> Result<Entries, Failure> {
        let path = self.folder.join("pylock.toml");
        // uv would prefer the versions in an earlier one.
        let _ = fs::remove_file(&path);
        self.run(self.asking_afresh(arguments).args([
            "--format=pylock.toml",
            "-o",
            "pylock.toml",
        ]))?;
        let lock = fs::read_to_string(&path).map_err(Error::io("read", &path))?.parse();
        let invalid = |error| self.failure(format!("uv wrote a lock that is not valid: {error}"));
        Ok(entries_of(&lock.map_err(invalid)?))
    }

    /// What uv has cached about a package may be older than the version that is wanted.
    fn asking_afresh(&self, arguments: &[&str]) -> Command {
        let mut uv = self.command(arguments);
        let setting = env::var("UV_OFFLINE").unwrap_or_default().to_lowercase();
        let is_set_offline = ["1", "on", "t", "true", "y", "yes"].contains(&setting.as_str());
        if self.network == Network::On && !is_set_offline {
            // uv refuses the flag beside this variable, whatever its value.
            uv.arg("--refresh").env_remove("UV_OFFLINE");
        }
        uv
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut uv = Command::new("uv");
        uv.arg("pip").args(arguments).args(SETTINGS).current_dir(self.folder).stdin(Stdio::null());
        uv.env("UV_NO_WRAP", "1");
        if self.network == Network::Off {
            uv.arg("--offline");
        }
        uv
    }

    /// uv needs a Python, though any will do. Left to itself, it would download a 3.14 even if it has another.
    fn run(&self, uv: &mut Command) -> Result<(), Failure> {
        const DOWNLOADS: &str = "UV_PYTHON_DOWNLOADS";
        let mut output = uv.env(DOWNLOADS, "never").output().map_err(Error::starting("uv"))?;
        if String::from_utf8_lossy(&output.stderr).contains("No interpreter found") {
            match env::var_os(DOWNLOADS) {
                Some(setting) => uv.env(DOWNLOADS, setting),
                None => uv.env_remove(DOWNLOADS),
            };
            output = uv.output().map_err(Error::starting("uv"))?;
        }
        match output.status.success() {
            true => Ok(()),
            false => Err(self.classify(&String::from_utf8_lossy(&output.stderr))),
        }
    }

    /// uv has no codes for its errors, so they are told apart by their words. Those are always passed on.
    fn classify(&self, log: &str) -> Failure {
        let words = log.split_whitespace().filter(|word| !["error:", "cause:"].contains(word));
        let log = words.collect::<Vec<_>>().join(" ");
        let has = |phrases: &[&str]| phrases.iter().any(|phrase| log.contains(phrase));
        let cause = if has(&["Hash mismatch"]) {
            "a wheel does not have the hash that it should"
        } else if has(&["No space left", "quota exceeded"]) {
            "the disk is full"
        } else if has(&["401 Unauthorized", "403 Forbidden"]) {
            "the index refused; see its credentials in uv's settings"
        } else if has(&["error sending request", "network was disabled", "timed out"])
            || has(&["connectivity is disabled", "502 Bad", "503 Service", "504 Gateway"])
        {
            let said = if has(&["was disabled"]) { "the network was disabled" } else { &log };
            let package = self.subject.clone();
            return Error::Offline { package, tool: "uv", said: gist(said) }.into();
        } else if has(&["No solution found"]) {
            return Failure::Unsatisfiable(log);
        } else if let Err(error @ Error::OldUv { .. }) = uv_version() {
            return error.into();
        } else {
            "uv failed"
        };
        self.failure(format!("{cause} (uv says: {})", gist(&log))).into()
    }

    fn write(&self, name: &str, content: &str) -> Result<(), Error> {
        let path = self.folder.join(name);
        fs::write(&path, content).map_err(Error::io("write", &path))
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Other(error)
    }
}

/// The held version, as `NAME==VERSION`, that an explanation of uv's turns on.
pub(super) fn held_in(log: &str) -> Option<String> {
    held().into_iter().find(|held| names(log, held))
}

/// Whether an explanation of uv's has `requirement` as a word.
pub(super) fn names(log: &str, requirement: &str) -> bool {
    log.split(' ').any(|word| word.trim_end_matches([',', '.']) == requirement)
}

pub(super) fn lacks_wheel(log: &str) -> bool {
    log.contains("no usable wheels") || log.contains("no wheels with")
}

/// The numbers of a final release, such as 1.2.3, to compare it by.
pub(super) fn numbers_of(version: &str) -> Option<Vec<u64>> {
    version.split('.').map(|number| number.parse().ok()).collect()
}

pub(super) fn gist(log: &str) -> String {
    let reason = log.find("Because").map_or(log, |start| &log[start..]);
    let reason = reason.split(", we can conclude").next().unwrap_or(reason);
    text::abridged(reason.trim_end_matches('.'), 400).into()
}

/// Of the uv that is on the `PATH`, if it will do.
pub(crate) fn uv_version() -> Result<String, Error> {
    let output = Command::new("uv").arg("--version").stdin(Stdio::null()).output();
    let output = output.map_err(Error::starting("uv"))?;
    let said = String::from_utf8_lossy(&output.stdout);
    let found = said.split_whitespace().nth(1).filter(|_| output.status.success());
    let found = found.ok_or_else(|| Error::broken("uv", &output))?.to_owned();
    match numbers_of(&found).is_some_and(|numbers| Some(numbers) < numbers_of(OLDEST)) {
        true => Err(Error::OldUv { found, needed: OLDEST }),
        false => Ok(found),
    }
}
