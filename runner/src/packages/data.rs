//! Where each package's own data is, and each remote server's sign-in.
//!
//! ```text
//! guests-v1/NAME-DIGEST/own/                  on stdio, and on HTTP with no tokens
//! guests-v1/NAME-DIGEST/token-NAME-DIGEST/    for the clients of one token
//! ```
//!
//! The digest covers the guest's name and its package, but no version. So the data outlasts an
//! update, and a different package under the same name does not come into it.

use std::path::{Path, PathBuf};

use super::{Error, Packages, Source, digest};

pub(super) const FOLDER: &str = "guests-v1";

const DIGEST_LEN: usize = 16;

impl Packages {
    /// The folder for all of its tokens. `None` for a `.wasm` file, which has no data.
    pub(crate) fn data_of(&self, name: &str, source: &Source) -> Result<Option<PathBuf>, Error> {
        if let Source::File(_) = source {
            return Ok(None);
        }
        Ok(Some(self.folder(FOLDER)?.join(marked(name, &source.identity()))))
    }

    /// The folder of every guest that has had this name.
    pub(crate) fn data_named(&self, name: &str) -> Result<Vec<PathBuf>, Error> {
        let is_named = |folder: &PathBuf| {
            let found = folder.file_name().and_then(|it| it.to_str()?.rsplit_once('-'));
            found.is_some_and(|(found, _)| found == name)
        };
        let entries = std::fs::read_dir(self.folder(FOLDER)?).into_iter().flatten().flatten();
        Ok(entries.map(|entry| entry.path()).filter(is_named).collect())
    }

    /// The part of a guest's folder that is for one token, or for clients that have none.
    pub(crate) fn part_for(token: Option<&str>) -> String {
        match token {
            None | Some("") => "own".into(),
            Some(name) => marked(&format!("token-{name}"), ""),
        }
    }
}

/// Whether [`Packages::part_for`] could have named this folder.
pub(super) fn is_part(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name == "own" || name.starts_with("token-")
}

/// The digest also keeps apart names that a file system takes for one, such as `a` and `A`.
fn marked(name: &str, identity: &str) -> String {
    format!("{name}-{}", &digest([name, identity])[..DIGEST_LEN])
}
