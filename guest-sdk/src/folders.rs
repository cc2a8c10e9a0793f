//! Which folders the guest was granted.

use std::path::PathBuf;

/// A folder that the guest can reach with `std::fs`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Folder {
    /// Where the guest finds it.
    pub path: PathBuf,
    /// Whether it may change anything there.
    pub writable: bool,
}

/// The granted folders. A native build has no grants, and gets its working directory.
pub fn folders() -> Vec<Folder> {
    #[cfg(target_os = "wasi")]
    let granted = {
        use wasip2::filesystem::{preopens, types::DescriptorFlags};
        preopens::get_directories().into_iter().map(|(dir, path)| Folder {
            path: path.into(),
            writable: dir
                .get_flags()
                .is_ok_and(|it| it.contains(DescriptorFlags::MUTATE_DIRECTORY)),
        })
    };
    #[cfg(not(target_os = "wasi"))]
    let granted = std::env::current_dir().into_iter().map(|path| Folder { path, writable: true });
    granted.collect()
}
