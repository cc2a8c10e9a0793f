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
    let (text, encoding, is_damaged) = encoding_rs::UTF_8.decode(&bytes);
    if is_damaged {
        let damage = text.find(char::REPLACEMENT_CHARACTER).unwrap_or_default();
        let (line, encoding) = (line_at(text.as_bytes(), damage), encoding.name());
        return Err(format!("{shown}:{line}: the text is not {encoding}; save it as UTF-8"));
    }
    if text.contains('\0') {
        return Err(format!(
            "{shown} holds NUL bytes, as UTF-16 or UTF-32 text does; save it as UTF-8"
        ));
    }
    Ok(text.into())
}

/// The number of the line that holds `offset`.
pub(crate) fn line_at(text: &[u8], offset: usize) -> usize {
    1 + text.iter().take(offset).filter(|&&byte| byte == b'\n').count()
}
