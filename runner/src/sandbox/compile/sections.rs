//! The sections of a module or a component, read without validating them.

use wasmparser::BinaryReader;

pub(super) const CUSTOM: u8 = 0;

/// These are a component's.
pub(super) const MODULE: u8 = 1;
pub(super) const CANONICAL: u8 = 8;
pub(super) const EXPORT: u8 = 11;

const HEADER_LEN: usize = 8;

/// The id and the content of each.
pub(super) fn sections(file: &[u8]) -> impl Iterator<Item = (u8, &[u8])> {
    let mut reader = BinaryReader::new(file.get(HEADER_LEN..).unwrap_or_default(), 0);
    std::iter::from_fn(move || {
        let (id, len) = (reader.read_u8().ok()?, reader.read_var_u32().ok()?);
        Some((id, reader.read_bytes(len as usize).ok()?))
    })
}
