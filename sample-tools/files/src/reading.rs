//! Listing a folder, and reading a file.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;
use guest_sdk::{Result, tool};

use crate::MAX_REPLY;
use crate::roots::{Roots, about};

/// A line is shown up to this length.
const MAX_LINE: usize = 16 << 10;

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
    let mut entries = fs::read_dir(&path)
        .and_then(Iterator::collect::<io::Result<Vec<_>>>)
        .map_err(about(&path))?;
    entries.sort_by_cached_key(fs::DirEntry::file_name);
    let mut reply = String::new();
    for (index, entry) in entries.iter().enumerate().skip(offset) {
        if reply.len() > MAX_REPLY {
            return Ok(reply
                + &format!(
                    "[{index} of {} entries. Continue with offset {index}.]",
                    entries.len()
                ));
        }
        let mark = match entry.metadata() {
            Ok(about) if about.is_dir() => "/".into(),
            Ok(about) if about.is_symlink() => "@".into(),
            Ok(about) => format!("\t{}", about.len()),
            Err(_) => String::new(),
        };
        reply += &format!("{}{mark}\n", entry.file_name().display());
    }
    Ok(if reply.is_empty() {
        format!("[The folder has {} entries.]", entries.len())
    } else {
        reply
    })
}

/// Reads a text file, or a range of its lines. A long file comes in parts, each saying where to go on.
#[tool(read_only, open_world = false)]
pub(crate) fn read(
    roots: &Roots,
    /// Absolute, or relative to the first root.
    path: &str,
    /// The first line to read, counting from 1.
    start_line: Option<usize>,
    /// The last line to read.
    end_line: Option<usize>,
) -> Result<String> {
    let (path, first, last) =
        (roots.resolve(path)?, start_line.unwrap_or(1), end_line.unwrap_or(usize::MAX));
    if first == 0 || last < first {
        return Err("Lines count from 1, and end_line cannot come before start_line.".into());
    }
    let mut file = open_text(&path)?;
    let (mut reply, mut notes, mut number, mut is_utf8) = (String::new(), Vec::new(), 0, true);
    while number < last && !file.fill_buf().map_err(about(&path))?.is_empty() {
        if reply.len() > MAX_REPLY {
            notes.push(format!(
                "Lines {first} to {number}. Continue with start_line {}.",
                number + 1
            ));
            break;
        }
        number += 1;
        let mut line = Vec::new();
        file.by_ref().take(MAX_LINE as u64).read_until(b'\n', &mut line)?;
        let rest = if line.ends_with(b"\n") { 0 } else { file.skip_until(b'\n')? };
        if number >= first {
            is_utf8 &= str::from_utf8(&line)
                .err()
                .is_none_or(|error| rest > 0 && error.error_len().is_none());
            reply += &String::from_utf8_lossy(&line);
            if rest > 0 {
                reply += &format!("[line {number} goes on for {rest} more bytes]\n");
            }
        }
    }
    if !is_utf8 {
        notes.push(
            "The file is not UTF-8: bytes that could not be read are shown as \u{FFFD}.".into(),
        );
    }
    match number {
        0 => notes.push("The file is empty.".into()),
        _ if number < first => {
            return Err(format!("{} ends at line {number}.", path.display()).into());
        }
        _ => {}
    }
    Ok(notes.iter().fold(reply, |reply, note| format!("{reply}\n[{note}]")))
}

/// Decodes UTF-16 that has a byte order mark, and refuses what is not text.
fn open_text(path: &Path) -> Result<impl BufRead + use<>> {
    // Opening a FIFO would wait for ever.
    let metadata = fs::metadata(path).map_err(about(path))?;
    if !metadata.is_file() {
        let kind = if metadata.is_dir() { "a folder; use list" } else { "not a regular file" };
        return Err(format!("{} is {kind}.", path.display()).into());
    }
    let file = BufReader::with_capacity(1 << 16, File::open(path).map_err(about(path))?);
    let decoded = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(file);
    let (mut head, mut decoded) = (Vec::new(), BufReader::with_capacity(1 << 16, decoded));
    decoded.by_ref().take(8000).read_to_end(&mut head).map_err(about(path))?;
    if head.contains(&0) {
        return Err(format!(
            "{} is a binary file of {} bytes, which this tool does not show.",
            path.display(),
            metadata.len()
        )
        .into());
    }
    Ok(io::Cursor::new(head).chain(decoded))
}
