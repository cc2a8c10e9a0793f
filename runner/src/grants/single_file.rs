//! The other names that come with the grant of one file, since saving it needs them.

use sha2::{Digest, Sha256};

/// Other programs look for these beside the file: SQLite's journals, and a lock.
const COMPANIONS: [&str; 4] = ["-journal", "-wal", "-shm", ".lock"];

/// A name with one of these after a dot is of a file that is about to be renamed.
const TEMPORARY_ENDINGS: [&str; 5] = ["tmp", "temp", "new", "part", "partial"];

/// What a guest means by a name in the folder of a granted file.
#[derive(Debug, PartialEq)]
pub(crate) enum Sibling {
    TheFile,
    /// The file's name with this after it.
    Companion(&'static str),
    Temporary,
}

impl Sibling {
    /// `None` if `name` is of some other file, which is not granted.
    pub(crate) fn of(file: &[u8], name: &[u8]) -> Option<Self> {
        let ending = name.strip_prefix(file);
        if ending.is_some_and(<[u8]>::is_empty) {
            return Some(Self::TheFile);
        }
        let companion = COMPANIONS.into_iter().find(|known| ending == Some(known.as_bytes()));
        companion.map(Self::Companion).or(is_temporary(file, name).then_some(Self::Temporary))
    }

    /// What it is called on disk, where the file is called `file`.
    ///
    /// A temporary file gets a name of ours. So the guest can neither read a file of the user's whose
    /// name only looks temporary, nor leave one whose name means something to another program.
    pub(crate) fn real_name(&self, file: &[u8], name: &[u8]) -> Vec<u8> {
        match self {
            Self::TheFile => file.into(),
            Self::Companion(ending) => [file, ending.as_bytes()].concat(),
            Self::Temporary => {
                let digest = format!("{:x}", Sha256::digest([file, b"/", name].concat()));
                format!(".runner-{}.tmp", &digest[..16]).into()
            }
        }
    }
}

fn is_temporary(file: &[u8], name: &[u8]) -> bool {
    let file = String::from_utf8_lossy(file).to_lowercase();
    let name = String::from_utf8_lossy(name).to_lowercase();
    let is_number =
        |text: &str| text.len() > 3 && text.chars().all(|digit| digit.is_ascii_hexdigit());
    let is_marked = |part: &str| TEMPORARY_ENDINGS.contains(&part) || part.starts_with("tmp");
    name.starts_with("tmp")
        || name.starts_with(&format!(".{file}"))
        || name.split('.').skip(1).any(is_marked)
        || name.strip_prefix(&format!("{file}.")).is_some_and(is_number)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_names_that_libraries_save_by_are_temporary_and_a_users_documents_are_not() {
        let of = |name: &str| Sibling::of(b"notes.db", name.as_bytes());
        assert_eq!(of("notes.db-wal"), Some(Sibling::Companion("-wal")));
        for name in [
            "notes.db.9f86d081.tmp",
            "notes.db.2318841",
            "notes.tmp",
            "tmpk2_x9a",
            ".notes.db.x7",
            ".tmpA1",
        ] {
            assert_eq!(of(name), Some(Sibling::Temporary), "{name}");
        }
        for name in ["NOTES.DB", "notes.db.bak", "notes.db.1", "template.docx", "notes copy.db"] {
            assert_eq!(of(name), None, "{name}");
        }
    }
}
