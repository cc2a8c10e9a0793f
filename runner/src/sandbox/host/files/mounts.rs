//! The folders and the single files that one instance has, and where it finds them.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::paths::{after, join, names_in};
use super::private::{self, PrivateData};
use crate::grants::{Folder, Grants, Progress, Sibling};
use crate::platform::{self, OpenFolder};
use crate::sandbox::compile::image::Tree;

pub(crate) const SIGN_IN: &str = "/sign-in";

/// Of two at one path, the later counts.
pub(crate) struct Mounts(Vec<Mount>);

pub(super) struct Mount {
    /// The names that lead the guest to the folder.
    pub guest: Vec<Vec<u8>>,
    /// What `wasi:filesystem` calls it.
    pub label: String,
    pub folder: Arc<OpenFolder>,
    /// Where the folder really is.
    pub host: PathBuf,
    /// The same, in the names that a symbolic link would have for it.
    host_names: Vec<Vec<u8>>,
    /// Whether `guest` leads to the folder outside the sandbox too.
    is_at_own_path: bool,
    /// Set if this alone is granted in the folder.
    pub file: Option<SingleFile>,
    pub is_writable: bool,
    pub owner: Owner,
    /// `None` where the grants' rules on paths do not apply.
    pub progress: Option<Progress>,
}

pub(super) struct SingleFile {
    pub guest_name: Vec<u8>,
    pub host_name: Vec<u8>,
    pub progress: Progress,
}

pub(super) enum Owner {
    /// With the grant, as `--dir` would be given it.
    User { setting: String },
    /// A package in a folder of the user's.
    Author,
    /// A package or a runtime in our store.
    Runner,
    /// `holds_documents` is for a folder that a server may take for the user's own.
    Guest { data: Arc<PrivateData>, holds_documents: bool },
}

impl Mounts {
    /// `data` comes with the key of the bytecode that the guest is to have.
    pub(crate) fn new(
        data: Option<(&Arc<PrivateData>, &str)>,
        trees: &[Tree],
        grants: &Grants,
    ) -> io::Result<Self> {
        let mut mounts = Vec::new();
        if let Some((data, cache_key)) = data {
            for (host, guest) in data.create_folders(cache_key)? {
                let holds_documents = [private::HOME, private::TEMPORARY].contains(&guest);
                let users_home = grants.home.as_deref().filter(|_| guest == private::HOME);
                for guest in [guest].into_iter().chain(users_home) {
                    let owner = Owner::Guest { data: data.clone(), holds_documents };
                    mounts.push(Mount { is_writable: true, ..Mount::open(&host, guest, owner)? });
                }
            }
        }
        for tree in trees {
            mounts.push(Mount::of_tree(tree, grants)?);
        }
        mounts.extend(grants.folders.iter().map(|folder| Mount::of_grant(folder, grants)));
        let mounts = Self(mounts);
        mounts.create_ways_through_private_folders();
        Ok(mounts)
    }

    /// Adds the folder of a remote server's tokens.
    pub(crate) fn with_sign_in(mut self, data: Option<&Arc<PrivateData>>) -> io::Result<Self> {
        if let Some(data) = data {
            platform::private_dir(&data.path).map_err(|error| data.cannot("keep", &error))?;
            let owner = Owner::Guest { data: data.clone(), holds_documents: false };
            self.0.push(Mount { is_writable: true, ..Mount::open(&data.path, SIGN_IN, owner)? });
        }
        Ok(self)
    }

    /// Each folder that WASI hands a guest at its start: what it is called, and its path.
    pub(super) fn preopens(&self) -> Vec<(String, Vec<u8>)> {
        let mut preopens: Vec<(String, Vec<u8>)> = Vec::new();
        for mount in &self.0 {
            if preopens.iter().all(|(label, _)| *label != mount.label) {
                preopens.push((mount.label.clone(), mount.guest_path(&[])));
            }
        }
        preopens
    }

    /// The innermost whole folder that `names` are in.
    pub(super) fn holding(&self, names: &[&[u8]]) -> Option<&Mount> {
        let holds = |mount: &&Mount| mount.file.is_none() && after(names, &mount.guest).is_some();
        self.0.iter().filter(holds).max_by_key(|mount| mount.guest.len())
    }

    /// The grant of a single file that `names` belong to, and what they are to it.
    pub(super) fn claiming(&self, names: &[&[u8]]) -> Option<(&Mount, &SingleFile, Sibling)> {
        let claims = self.0.iter().filter_map(|mount| {
            let file = mount.file.as_ref()?;
            let [name] = after(names, &mount.guest)? else { return None };
            let sibling = Sibling::of(&file.guest_name, name)?;
            (mount.is_writable || sibling != Sibling::Temporary).then_some((mount, file, sibling))
        });
        claims.min_by_key(|(_, _, sibling)| match sibling {
            Sibling::TheFile => 0,
            Sibling::Companion(_) => 1,
            Sibling::Temporary => 2,
        })
    }

    /// The mounts in or beneath the folder `names`, each with the name there that leads to it. A single
    /// file that is in that very folder has no such name.
    pub(super) fn beneath<'a>(
        &'a self,
        names: &[&[u8]],
    ) -> impl Iterator<Item = (&'a Mount, Option<&'a [u8]>)> {
        self.0.iter().filter_map(move |mount| {
            let (start, rest) = mount.guest.split_at_checked(names.len())?;
            let is_beneath = start.iter().eq(names) && (!rest.is_empty() || mount.file.is_some());
            is_beneath.then(|| (mount, rest.first().map(Vec::as_slice)))
        })
    }

    /// Where the guest finds what is at `host` outside the sandbox, if it is anywhere. Of two ways
    /// to it, that through `preferred` is taken.
    pub(super) fn guest_path_of(&self, host: &[&[u8]], preferred: &Mount) -> Option<Vec<u8>> {
        let ways = self.0.iter().filter(|mount| mount.is_the_users()).filter_map(|mount| {
            let as_spelled = || after(host, &mount.guest).filter(|_| mount.is_at_own_path);
            let rest = after(host, &mount.host_names).or_else(as_spelled)?;
            let (path, names_left) = match &mount.file {
                None => (mount.guest_path(rest), rest.len()),
                Some(file) if rest == [&file.host_name] => {
                    (mount.guest_path(&[&file.guest_name]), 0)
                }
                Some(_) => return None,
            };
            Some(((names_left, !std::ptr::eq(mount, preferred)), path))
        });
        ways.min_by_key(|(distance, _)| *distance).map(|(_, path)| path)
    }

    /// What other programs call the guest's `names`, if they are in a granted folder.
    pub(super) fn host_path_of(&self, names: &[&[u8]]) -> Option<Vec<u8>> {
        let mount = self.holding(names).filter(|mount| mount.is_the_users())?;
        let start = if mount.is_at_own_path { &mount.guest } else { &mount.host_names };
        let rest = names[mount.guest.len()..].iter().copied();
        Some(join(start.iter().map(Vec::as_slice).chain(rest)))
    }

    /// With `~/.config/tool` granted, a guest must still be able to keep `~/.config/other` for itself.
    fn create_ways_through_private_folders(&self) {
        let private = self.0.iter().filter(|mount| matches!(mount.owner, Owner::Guest { .. }));
        for outer in private {
            for inner in self.0.iter().filter(|mount| mount.is_the_users()) {
                let Some(way) = inner.guest.strip_prefix(&outer.guest[..]) else { continue };
                let way = if inner.file.is_some() { way } else { &way[..way.len().max(1) - 1] };
                // If it has put something else there, it has no use for the folder.
                let _ = way.iter().try_fold(outer.folder.clone(), |folder, name| {
                    let _ = folder.create_folder(name, 0o777);
                    folder.open_folder(name).map(Arc::new)
                });
            }
        }
    }
}

impl Mount {
    /// Whether other programs work on its files too.
    pub(super) fn is_the_users(&self) -> bool {
        matches!(self.owner, Owner::User { .. } | Owner::Author)
    }

    /// Whether what is at `path` in it may be somebody's data, and is not merely published code.
    pub(super) fn holds_data(&self, path: &[u8]) -> bool {
        match self.owner {
            Owner::User { .. } => true,
            Owner::Author => !names_in(path).contains(&&b"node_modules"[..]),
            Owner::Runner => false,
            Owner::Guest { .. } => self.label != private::GUEST_CACHE,
        }
    }

    pub(super) fn guest_path(&self, within: &[&[u8]]) -> Vec<u8> {
        join(self.guest.iter().map(Vec::as_slice).chain(within.iter().copied()))
    }

    pub(super) fn host_names(&self) -> impl Iterator<Item = &[u8]> {
        self.host_names.iter().map(Vec::as_slice)
    }

    fn open(host: &Path, guest: &str, owner: Owner) -> io::Result<Self> {
        let folder = OpenFolder::open(host).map_err(|error| {
            io::Error::other(format!("cannot open {}: {error}", host.display()))
        })?;
        Ok(Self::new(folder.into(), host, guest, owner))
    }

    /// It is read-only, and has no rules.
    fn new(folder: Arc<OpenFolder>, host: &Path, guest: &str, owner: Owner) -> Self {
        let owned = |path: &str| names_in(path.as_bytes()).into_iter().map(Vec::from).collect();
        Self {
            guest: owned(guest),
            label: guest.into(),
            folder,
            host: host.into(),
            host_names: owned(&platform::guest_path(host)),
            is_at_own_path: false,
            file: None,
            is_writable: false,
            owner,
            progress: None,
        }
    }

    fn of_tree(tree: &Tree, grants: &Grants) -> io::Result<Self> {
        if tree.is_ours {
            return Self::open(&tree.host, tree.guest, Owner::Runner);
        }
        let host = fs::canonicalize(&tree.host).unwrap_or(tree.host.clone());
        let progress = Some(Progress::at_grant(&grants.path_rules, &host));
        Ok(Self { progress, ..Self::open(&host, tree.guest, Owner::Author)? })
    }

    fn of_grant(grant: &Folder, grants: &Grants) -> Self {
        let host = grant.host_folder();
        let guest = grant.guest_folder();
        let last_name = |path: &str| path.rsplit('/').next().unwrap_or_default().into();
        let file = grant.is_file.then(|| SingleFile {
            guest_name: last_name(&grant.guest),
            host_name: last_name(&platform::guest_path(&grant.host)),
            progress: Progress::at_grant(&grants.path_rules, &grant.host),
        });
        let owner = Owner::User { setting: grant.setting() };
        Self {
            is_at_own_path: guest != "." && fs::canonicalize(guest).is_ok_and(|real| real == host),
            file,
            is_writable: grant.writable,
            progress: Some(Progress::at_grant(&grants.path_rules, host)),
            ..Self::new(grant.pinned.clone(), host, guest, owner)
        }
    }
}
