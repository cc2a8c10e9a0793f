//! Reads a small text file, however an editor saved it.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::units::{MIB, Size};

/// Takes UTF-8 with or without a byte order mark, and UTF-16 with one.
pub(crate) fn read(path: &Path) -> Result<String, String> {
    read_up_to(path, MIB as u64)
}

pub(crate) fn read_up_to(path: &Path, limit: u64) -> Result<String, String> {
    let (shown, mut bytes) = (path.display(), Vec::new());
    let read = File::open(path).and_then(|file| file.take(limit + 1).read_to_end(&mut bytes));
    if read.map_err(|error| format!("cannot read {shown}: {error}"))? as u64 > limit {
        return Err(format!("{shown} is larger than the limit of {}", Size(limit)));
    }
    let utf16 = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
        let (pairs, rest) = bytes.as_chunks();
        let text = String::from_utf16(&pairs.iter().copied().map(unit).collect::<Vec<_>>());
        text.ok()
            .filter(|_| rest.is_empty())
            .ok_or(format!("{shown} is damaged UTF-16; save it as UTF-8"))
    };
    let text = match &bytes[..] {
        [0xFF, 0xFE, rest @ ..] => utf16(rest, u16::from_le_bytes)?,
        [0xFE, 0xFF, rest @ ..] => utf16(rest, u16::from_be_bytes)?,
        [0xEF, 0xBB, 0xBF, rest @ ..] | rest => {
            str::from_utf8(rest).map(String::from).map_err(|error| {
                format!(
                    "{shown}:{}: the text is not UTF-8; save it as UTF-8",
                    line_at(rest, error.valid_up_to())
                )
            })?
        }
    };
    if text.contains('\0') {
        return Err(format!(
            "{shown} holds NUL bytes, as UTF-16 or UTF-32 text does; save it as UTF-8"
        ));
    }
    Ok(text)
}

/// The number of the line that holds `offset`.
pub(crate) fn line_at(text: &[u8], offset: usize) -> usize {
    1 + text.iter().take(offset).filter(|&&byte| byte == b'\n').count()
}
