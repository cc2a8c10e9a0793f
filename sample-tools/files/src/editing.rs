//! Writing and editing files.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use guest_sdk::{Result, tool};

use crate::roots::{Roots, about};

const MAX_EDITED: u64 = 32 << 20;

/// Creates a file, and any folders above it, or replaces all that it holds.
#[tool(idempotent, open_world = false)]
pub(crate) fn write(
    roots: &Roots,
    /// Absolute, or relative to the first root.
    path: &str,
    /// The whole text of the file.
    content: &str,
) -> Result<String> {
    let path = roots.resolve_to_change(path)?;
    let old = match fs::metadata(&path) {
        Ok(_) => Some(load(&path)?),
        Err(_) => None,
    };
    if let Some(parent) = path.parent().filter(|parent| !parent.is_dir()) {
        fs::create_dir_all(parent).map_err(about(parent))?;
    }
    save(&path, old.as_deref().unwrap_or_default(), content.as_bytes())?;
    Ok(format!(
        "{} {} ({} bytes).",
        if old.is_some() { "Replaced" } else { "Created" },
        path.display(),
        content.len()
    ))
}

/// Replaces a piece of text in a file. The rest of the file stays exactly as it is.
#[tool(open_world = false)]
pub(crate) fn edit(
    roots: &Roots,
    /// Absolute, or relative to the first root.
    path: &str,
    /// The exact text to replace. It must occur once, unless replace_all is set.
    old_text: &str,
    /// What to put in its place.
    new_text: &str,
    /// Whether to replace every occurrence.
    #[serde(default)]
    replace_all: bool,
) -> Result<String> {
    let path = roots.resolve_to_change(path)?;
    let shown = path.display();
    let text = String::from_utf8(load(&path)?)
        .map_err(|_| format!("{shown} is not UTF-8 text, and editing it would damage it."))?;
    // Models write LF whatever the file has.
    let is_crlf =
        text.contains("\r\n") && text.matches('\n').count() == text.matches("\r\n").count();
    let [old, new] = [old_text, new_text]
        .map(|it| if is_crlf { it.replace("\r\n", "\n").replace('\n', "\r\n") } else { it.into() });
    match text.matches(&old).count() {
        _ if old.is_empty() => Err("old_text is empty; use write to replace a whole file.".into()),
        0 => Err(format!("old_text does not occur in {shown}; read the file again, and mind the white space.").into()),
        count @ 2.. if !replace_all => Err(format!("old_text occurs {count} times in {shown}; give more of the text around it, or set replace_all.").into()),
        count => {
            save(&path, text.as_bytes(), text.replace(&old, &new).as_bytes())?;
            Ok(format!("Made {count} replacement{} in {shown}.", if count == 1 { "" } else { "s" }))
        }
    }
}

fn load(path: &Path) -> Result<Vec<u8>> {
    match fs::metadata(path).map_err(about(path))? {
        metadata if !metadata.is_file() => {
            Err(format!("{} is not a regular file.", path.display()).into())
        }
        metadata if metadata.len() > MAX_EDITED => {
            Err(format!("{} is over 32 MiB, the most that this tool changes.", path.display())
                .into())
        }
        _ => fs::read(path).map_err(about(path)),
    }
}

/// Writes in place, since WASI could not give a new file the old one's permissions. If that fails,
/// as on a full disk, `old` goes back into the space that it had.
fn save(path: &Path, old: &[u8], new: &[u8]) -> Result<()> {
    let overwrite = |bytes: &[u8]| -> io::Result<()> {
        let mut file = File::options().write(true).create(true).truncate(false).open(path)?;
        file.write_all(bytes)?;
        file.set_len(bytes.len() as u64)
    };
    overwrite(new).inspect_err(|_| drop(overwrite(old))).map_err(about(path))
}
