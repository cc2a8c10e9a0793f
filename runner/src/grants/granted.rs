//! All that one guest has been granted.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::hash::{Hash, Hasher};
use std::iter::once;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::held::HeldSecret;
use super::hosts::HostRule;
use super::path_rules::{PathRule, Reason};
use super::ports::PortRule;
use super::secrets::Secrets;
use crate::platform::{FileId, OpenFolder};

#[derive(Clone, Default, Hash)]
pub(crate) struct Grants {
    pub folders: Vec<Folder>,
    /// What is hidden or read-only within them.
    pub path_rules: Vec<PathRule>,
    /// Where it finds the user's home folder, if any of that is granted.
    pub home: Option<String>,
    /// The canonical folder that `${project}` stands for, if any of its settings names that.
    pub project: Option<PathBuf>,
    pub env: Vec<(String, String)>,
    /// The arguments that follow its name.
    pub args: Vec<String>,
    /// Those values in `env` that must not be shown.
    pub secrets: Secrets,
    /// The variables that it has only a stand-in for.
    pub held: Vec<HeldSecret>,
    pub hosts: Vec<HostRule>,
    /// Where it may open a TCP connection to.
    pub tcp: Vec<HostRule>,
    /// The ports of loopback that it may listen on.
    pub ports: Vec<PortRule>,
    /// The hosts whose pages it may have opened in the user's own browser.
    pub pages: Vec<HostRule>,
    pub proxies: Option<Proxies>,
    /// Certificates to trust besides the system's, in DER.
    pub authorities: Vec<Vec<u8>>,
    pub browser: Option<Browser>,
}

/// The user's own Chrome, which reaches what the guest's hosts allow.
#[derive(Clone, Hash, PartialEq)]
pub(crate) struct Browser {
    /// Without it, the system's usual places are looked in.
    pub program: Option<PathBuf>,
}

/// What HTTP requests go by way of. An address may hold a password, and is empty if there is none.
#[derive(Clone, Hash)]
pub(crate) struct Proxies {
    pub http: String,
    pub https: String,
    /// The hosts that are reached directly, as `NO_PROXY` lists them.
    pub except: String,
}

/// A granted folder, or one file in a folder.
#[derive(Clone)]
pub(crate) struct Folder {
    /// Canonical.
    pub host: PathBuf,
    /// Where the guest finds it.
    pub guest: String,
    pub writable: bool,
    /// Whether `host` and `guest` are of a single file, which need not exist.
    pub is_file: bool,
    /// The folder, or the file's folder, as it was when granted. Instances start at any time, and by
    /// then another guest might have put a symbolic link in its place.
    pub pinned: Arc<OpenFolder>,
    /// That folder's. It changes when a drive is plugged in again.
    pub id: FileId,
}

impl Grants {
    /// Whether every folder, variable and host of `other` is granted here too, with whatever value.
    pub(crate) fn includes(&self, other: &Self) -> bool {
        let has_folder = |wanted: &Folder| {
            self.folders.iter().any(|it| it.host == wanted.host && it.writable >= wanted.writable)
        };
        // A variable that is held back has been taken from the guest, and so has each of its hosts.
        let was_held_alike = |own: &HeldSecret| match other.held_as(&own.name) {
            Some(earlier) => earlier.hosts.iter().all(|rule| own.hosts.contains(rule)),
            None => !other.has_variable(&own.name),
        };
        let is_no_new_limit = |rule: &PathRule| {
            !matches!(rule.reason, Reason::Denied(_) | Reason::ReadOnlyGrant(_))
                || other.path_rules.contains(rule)
        };
        other.folders.iter().all(has_folder)
            && self.path_rules.iter().all(is_no_new_limit)
            && other.env.iter().all(|(name, _)| self.has_variable(name))
            && self.held.iter().all(was_held_alike)
            && other.hosts.iter().all(|rule| self.hosts.contains(rule))
            && other.tcp.iter().all(|rule| self.tcp.contains(rule))
            && other.ports.iter().all(|rule| rule.is_within(&self.ports))
            && other.pages.iter().all(|rule| self.pages.contains(rule))
            && (other.browser.is_none() || self.browser.is_some())
    }

    /// Whether it has no folder, secret or network.
    pub(crate) fn is_empty(&self) -> bool {
        self.folders.is_empty() && self.secrets.is_empty() && !self.has_network()
    }

    pub(crate) fn has_variable(&self, name: &str) -> bool {
        self.env.iter().any(|(own, _)| own == name)
    }

    pub(crate) fn held_as(&self, name: &str) -> Option<&HeldSecret> {
        self.held.iter().find(|secret| secret.name == name)
    }

    pub(crate) fn has_network(&self) -> bool {
        let has_hosts = [&self.hosts, &self.tcp, &self.pages].iter().any(|rules| !rules.is_empty());
        has_hosts || !self.ports.is_empty() || self.browser.is_some()
    }

    pub(crate) fn without_network(&self) -> Self {
        Self {
            hosts: Vec::new(),
            tcp: Vec::new(),
            ports: Vec::new(),
            pages: Vec::new(),
            proxies: None,
            browser: None,
            ..self.clone()
        }
    }

    /// As the user wrote them.
    pub(crate) fn denied_paths(&self) -> BTreeSet<&str> {
        let patterns = self.path_rules.iter().filter_map(|rule| match &rule.reason {
            Reason::Denied(pattern) => Some(pattern.as_str()),
            _ => None,
        });
        patterns.collect()
    }

    /// A phrase for each grant. None has a variable's value or an argument.
    pub(crate) fn describe(&self) -> Vec<String> {
        let folders = self.folders.iter().map(|folder| {
            let verb = if folder.writable { "reads and writes" } else { "reads" };
            format!("{verb} {}", dunce::simplified(&folder.host).display())
        });
        let hidden = self.denied_paths().into_iter().map(|pattern| format!("cannot see {pattern}"));
        let variables = self.env.iter().map(|(name, value)| {
            match self.held.iter().find(|it| it.name == *name || it.stand_in == *value) {
                Some(secret) => {
                    format!("has a stand-in for {name}, which goes to {}", secret.places())
                }
                None => format!("has the variable {name}"),
            }
        });
        let way = if self.proxies.is_some() { ", by way of a proxy" } else { "" };
        let hosts = self.hosts.iter().map(|rule| match rule.is_public() {
            true => format!("sends HTTP to any {rule} host{way}"),
            false => format!("sends HTTP to {rule}{way}"),
        });
        let tcp = self.tcp.iter().map(|rule| format!("connects over TCP to {rule}"));
        let ports = self.ports.iter().map(|rule| rule.phrase());
        let pages = self.pages.iter().map(|rule| format!("opens pages of {rule} in your browser"));
        let browser = self.browser.iter().map(|_| Browser::PHRASE.into());
        let network = hosts.chain(tcp).chain(ports).chain(pages).chain(browser);
        folders.chain(hidden).chain(variables).chain(network).collect()
    }

    /// Where the guest finds the canonical path `host`, if that is in a granted folder.
    pub(crate) fn path_of(&self, host: &Path) -> Option<String> {
        self.folders.iter().find_map(|folder| {
            let names = host.strip_prefix(&folder.host).ok()?.iter().map(OsStr::to_str);
            let start = folder.guest.trim_start_matches('.').trim_end_matches('/');
            let path: Option<Vec<_>> = once(Some(start)).chain(names).collect();
            Some(path?.join("/")).map(|path| if path.is_empty() { "/".into() } else { path })
        })
    }

    /// Likewise, but the folder of a granted file will do too.
    pub(crate) fn working_folder(&self, host: &Path) -> Option<String> {
        let is_here = |file: &&Folder| file.is_file && file.host_folder() == host;
        self.path_of(host)
            .or_else(|| Some(self.folders.iter().find(is_here)?.guest_folder().into()))
    }
}

impl Browser {
    pub(crate) const PHRASE: &str = "drives a browser, which reaches only its hosts";
}

impl Folder {
    /// The folder, or the folder of the file.
    pub(crate) fn host_folder(&self) -> &Path {
        self.host.parent().filter(|_| self.is_file).unwrap_or(&self.host)
    }

    /// Where the guest finds that.
    pub(crate) fn guest_folder(&self) -> &str {
        match self.guest.rsplit_once('/').filter(|_| self.is_file) {
            Some(("", _)) => "/",
            Some((folder, _)) => folder,
            None => &self.guest,
        }
    }

    /// As `--dir` would be given it.
    pub(crate) fn setting(&self) -> String {
        match self.host.to_string_lossy() {
            host if host == self.guest => host.into(),
            host => format!("{host}::{}", self.guest),
        }
    }
}

impl Hash for Folder {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (&self.host, &self.guest, self.writable, self.id).hash(state);
    }
}
