//! Showing what is in a folder, and what a file is.

use std::fs;
use std::num::NonZeroUsize;
use std::time::{SystemTime, UNIX_EPOCH};

use guest_sdk::{Result, tool};

use crate::MAX_REPLY;
use crate::folder::{Folder, Kind};
use crate::roots::{Roots, about};
use crate::walk::Walk;

const DEFAULT_DEPTH: usize = 3;

/// The last second of the year 9999, after which there is no RFC 3339.
const MAX_SECONDS: u64 = 253_402_300_799;

/// Lists a folder: folders end in /, links in @, and files show their size in bytes.
#[tool(read_only, open_world = false)]
pub(crate) fn list(
    roots: &Roots,
    /// Absolute, or relative to the first root. That root by default.
    path: Option<String>,
    /// How many entries to skip.
    #[serde(default)]
    offset: usize,
) -> Result<String> {
    let path = roots.resolve(path.as_deref().unwrap_or("."))?;
    let Folder { entries } = Folder::read(&path).map_err(about(&path))?;
    let (mut reply, total) = (String::new(), entries.len());
    for (index, (name, kind)) in entries.iter().enumerate().skip(offset) {
        if reply.len() > MAX_REPLY {
            return Ok(format!(
                "{reply}[{index} of {total} entries. Continue with offset {index}.]"
            ));
        }
        let file = (*kind == Kind::File).then(|| fs::metadata(path.join(name)).ok()).flatten();
        let size = file.map(|file| format!("\t{}", file.len())).unwrap_or_default();
        reply += &format!("{name}{}{size}\n", mark(*kind));
    }
    if reply.is_empty() {
        reply = format!("[The folder has {total} entries.]");
    }
    Ok(reply)
}

/// Shows a folder and those in it as an indented tree. What .gitignore or .ignore excludes is left out.
#[tool(read_only, open_world = false)]
pub(crate) fn tree(
    roots: &Roots,
    /// Absolute, or relative to the first root. That root by default.
    path: Option<String>,
    /// How many levels to show; 3 by default.
    depth: Option<NonZeroUsize>,
) -> Result<String> {
    let path = roots.resolve(path.as_deref().unwrap_or("."))?;
    let mut walk = Walk::new(&path, depth.map_or(DEFAULT_DEPTH, Into::into))?;
    let mut reply = format!("{}\n", path.display());
    for visit in &mut walk {
        if reply.len() > MAX_REPLY {
            reply += "[There is more. Ask for less depth, or for a folder further down.]\n";
            break;
        }
        let name = visit.path.file_name().unwrap_or_default().display();
        reply += &format!("{}{name}{}\n", "  ".repeat(visit.depth), mark(visit.kind));
    }
    Ok(reply + &walk.skipped.notes())
}

/// Says what is at a path: its kind, its size, when it was last changed, and where a link leads.
#[tool(read_only, open_world = false)]
pub(crate) fn details(
    roots: &Roots,
    /// Absolute, or relative to the first root.
    path: &str,
) -> Result<String> {
    let path = roots.resolve(path)?;
    let metadata = fs::symlink_metadata(&path).map_err(about(&path))?;
    let kind = if metadata.is_symlink() {
        let target = fs::read_link(&path).map(|target| target.display().to_string());
        format!(
            "a link to {}",
            target.unwrap_or("an absolute path, which the sandbox does not follow".into())
        )
    } else if metadata.is_dir() {
        let folder = Folder::read(&path).map_err(about(&path))?;
        format!("a folder of {} entries", folder.entries.len())
    } else if metadata.is_file() {
        format!("a file of {} bytes", metadata.len())
    } else {
        "a device, a pipe or a socket".into()
    };
    let is_datable = |time: &SystemTime| {
        time.duration_since(UNIX_EPOCH).is_ok_and(|it| it.as_secs() <= MAX_SECONDS)
    };
    let changed = match metadata.modified().ok().filter(is_datable) {
        Some(time) => format!(", last changed at {}", humantime::format_rfc3339_seconds(time)),
        None => String::new(),
    };
    Ok(format!("{} is {kind}{changed}.", path.display()))
}

fn mark(kind: Kind) -> &'static str {
    match kind {
        Kind::Folder => "/",
        Kind::Link => "@",
        Kind::File | Kind::Other => "",
    }
}
