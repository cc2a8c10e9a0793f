//! The temporary folders that stand for a recorded guest's own.

use std::io;
use std::path::Path;

use cap_std::ambient_authority;
use cap_std::fs::Dir;

use crate::grants::Folder;
use crate::platform::OpenFolder;
use crate::recording::Header;
use crate::sandbox::host::files::private::{HOME, PrivateData};

const MAX_FOLDERS: usize = 256;

pub(super) struct Root {
    /// Where the guest finds it, with a slash at the end.
    guest: String,
    /// How the names in it begin. It is empty unless a single file was granted.
    only: String,
    /// A recording may have any path in it, and this keeps them all inside.
    pub folder: Dir,
}

/// Returns the grants that lead to them, too.
pub(super) fn make_roots(
    header: &Header,
    within: &Path,
    data: Option<&PrivateData>,
) -> io::Result<(Vec<Root>, Vec<Folder>)> {
    let (mut roots, mut grants) = (Vec::new(), Vec::new());
    for (host, guest) in data.map(PrivateData::create_own_folders).transpose()?.unwrap_or_default()
    {
        for guest in [guest].into_iter().chain(header.home.as_deref().filter(|_| guest == HOME)) {
            roots.push(Root::open(&host, guest, "")?);
        }
    }
    for (number, granted) in header.folders.iter().take(MAX_FOLDERS).enumerate() {
        let folder = within.canonicalize()?.join(number.to_string());
        std::fs::create_dir(&folder)?;
        let name = Path::new(&granted.path).file_name().filter(|_| granted.is_file);
        let pinned = OpenFolder::open(&folder)?;
        let grant = Folder {
            host: name.map_or(folder.clone(), |name| folder.join(name)),
            guest: granted.path.clone(),
            writable: granted.is_writable,
            is_file: name.is_some(),
            id: pinned.status(b".")?.id,
            pinned: pinned.into(),
        };
        let only = name.unwrap_or_default().to_string_lossy();
        roots.push(Root::open(&folder, grant.guest_folder(), &only)?);
        grants.push(grant);
    }
    Ok((roots, grants))
}

impl Root {
    fn open(host: &Path, guest: &str, only: &str) -> io::Result<Self> {
        let names = guest.split('/').filter(|name| !["", "."].contains(name));
        let guest = names.fold("/".to_owned(), |path, name| path + name + "/");
        Ok(Self {
            guest,
            only: only.into(),
            folder: Dir::open_ambient_dir(host, ambient_authority())?,
        })
    }

    /// Of two that have a path, the one with more has it for the guest.
    pub(super) fn depth(&self) -> usize {
        self.guest.len() + self.only.len()
    }

    pub(super) fn covers(&self, path: &[u8]) -> bool {
        [path, b"/"].concat().starts_with(self.guest.as_bytes())
    }

    pub(super) fn place_of<'a>(&self, path: &'a [u8]) -> Option<&'a str> {
        let place = str::from_utf8(path).ok()?.strip_prefix(&self.guest)?;
        (!place.is_empty() && place.starts_with(&self.only)).then_some(place)
    }
}
