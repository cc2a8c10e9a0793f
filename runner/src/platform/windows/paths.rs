//! Paths in the Unix form that guests know.

use std::path::{Component, Path, Prefix};

/// Where a guest finds the folder at this absolute path, by default: `C:\a` is `/c/a`, and
/// `\\server\share\a` is `/server/share/a`.
pub(crate) fn guest_path(host: &Path) -> String {
    let name = |component| match component {
        Component::Prefix(prefix) => Some(match prefix.kind() {
            Prefix::Disk(drive) | Prefix::VerbatimDisk(drive) => {
                char::from(drive).to_lowercase().to_string()
            }
            Prefix::UNC(server, share) | Prefix::VerbatimUNC(server, share) => {
                format!("{}/{}", server.display(), share.display())
            }
            Prefix::Verbatim(name) | Prefix::DeviceNS(name) => name.display().to_string(),
        }),
        Component::Normal(name) => Some(name.display().to_string()),
        _ => None,
    };
    host.components().filter_map(name).map(|name| format!("/{name}")).collect()
}
