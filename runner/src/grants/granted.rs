//! All that one guest has been granted.

use std::ffi::OsStr;
use std::fs;
use std::hash::{Hash, Hasher};
use std::iter::once;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use super::held::HeldSecret;
use super::hosts::{HostRule, Target};
use super::secrets::Secrets;
use crate::platform::PinnedDir;

#[derive(Clone, Default, Hash)]
pub(crate) struct Grants {
    pub folders: Vec<Folder>,
    pub env: Vec<(String, String)>,
    /// The arguments that follow its name.
    pub args: Vec<String>,
    /// Those values in `env` that must not be shown.
    pub secrets: Secrets,
    /// The variables that it has only a stand-in for.
    pub held: Vec<HeldSecret>,
    pub hosts: Vec<HostRule>,
    /// Where it may open a TCP connection to.
    pub tcp: Vec<Target>,
    pub proxies: Option<Proxies>,
    /// Certificates to trust besides the system's, in DER.
    pub authorities: Vec<Vec<u8>>,
}

/// What HTTP requests go by way of. An address may hold a password, and is empty if there is none.
#[derive(Clone, Hash)]
pub(crate) struct Proxies {
    pub http: String,
    pub https: String,
    /// The hosts that are reached directly, as `NO_PROXY` lists them.
    pub except: String,
}

#[derive(Clone)]
pub(crate) struct Folder {
    /// Canonical.
    pub host: PathBuf,
    /// Where the guest finds it.
    pub guest: String,
    pub writable: bool,
    /// The folder as it was when granted. Instances start at any time, and by then another guest
    /// might have put a symbolic link in its place.
    pub pinned: Arc<PinnedDir>,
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
        other.folders.iter().all(has_folder)
            && other.env.iter().all(|(name, _)| self.has_variable(name))
            && self.held.iter().all(was_held_alike)
            && other.hosts.iter().all(|rule| self.hosts.contains(rule))
            && other.tcp.iter().all(|target| self.tcp.contains(target))
    }

    /// The same, but with no way to change anything: no network, and folders only to read.
    pub(crate) fn harmless(&self) -> Self {
        let read_only = |folder: &Folder| Folder { writable: false, ..folder.clone() };
        let folders = self.folders.iter().map(read_only).collect();
        Self { folders, hosts: Vec::new(), tcp: Vec::new(), ..self.clone() }
    }

    pub(crate) fn has_variable(&self, name: &str) -> bool {
        self.env.iter().any(|(own, _)| own == name)
    }

    pub(crate) fn held_as(&self, name: &str) -> Option<&HeldSecret> {
        self.held.iter().find(|secret| secret.name == name)
    }

    pub(crate) fn has_network(&self) -> bool {
        !self.hosts.is_empty() || !self.tcp.is_empty()
    }

    /// A phrase for each grant. None has a variable's value or an argument.
    pub(crate) fn describe(&self) -> Vec<String> {
        let folders = self.folders.iter().map(|folder| {
            let verb = if folder.writable { "reads and writes" } else { "reads" };
            format!("{verb} {}", dunce::simplified(&folder.host).display())
        });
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
        let tcp = self.tcp.iter().map(|target| format!("connects over TCP to {target}"));
        folders.chain(variables).chain(hosts).chain(tcp).collect()
    }

    /// Where the guest finds the canonical path `host`, if that is in a granted folder.
    pub(crate) fn path_of(&self, host: &Path) -> Option<String> {
        self.folders.iter().find_map(|folder| {
            let names = host.strip_prefix(&folder.host).ok()?.iter().map(OsStr::to_str);
            let path: Option<Vec<_>> = once(Some(&*folder.guest)).chain(names).collect();
            Some(path?.join("/"))
        })
    }

    /// Which one a relative `path` is in, if that can be told. WASI does not say.
    pub(crate) fn read_only_folder_of(&self, path: &str) -> Option<&Folder> {
        let within = |path: &Path| {
            let read_only = self.folders.iter().filter(|folder| !folder.writable);
            read_only.filter(|folder| folder.host.join(path).exists()).collect::<Vec<_>>()
        };
        let path = Path::new(path);
        let is_plain = |step| matches!(step, Component::Normal(_) | Component::CurDir);
        let mut candidates =
            path.ancestors().filter(|_| path.components().all(is_plain)).map(within);
        match candidates.find(|folders| !folders.is_empty())?[..] {
            [only] => Some(only),
            _ => None,
        }
    }

    /// If `path`, within a granted folder, goes through an absolute link to something that is
    /// granted too: where the guest finds that.
    pub(crate) fn absolute_link_on(&self, path: &str) -> Option<String> {
        self.folders.iter().find_map(|folder| {
            let mut reached = folder.host.clone();
            for step in Path::new(path).components().filter(|step| *step != Component::CurDir) {
                let Component::Normal(name) = step else { return None };
                reached.push(name);
                if fs::read_link(&reached).is_ok_and(|target| target.is_absolute()) {
                    return self.path_of(&fs::canonicalize(&reached).ok()?);
                }
            }
            None
        })
    }
}

impl Folder {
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
        (&self.host, &self.guest, self.writable).hash(state);
    }
}
