//! Names that look alike, and differ in characters that a model can neither see nor guess.

use std::borrow::Cow;
use std::path::Path;

use unicode_normalization::UnicodeNormalization;

/// `name` with plain spaces, quotes and dashes, whole accented letters, and nothing invisible.
pub(crate) fn plain(name: &str) -> Cow<'_, str> {
    if name.is_ascii() {
        return name.into();
    }
    let mut plain = String::new();
    for character in name.nfc() {
        match character {
            '\u{2018}'..='\u{201B}' | '\u{2BC}' | '\u{2032}' => plain.push('\''),
            '\u{201C}'..='\u{201F}' | '\u{2033}' => plain.push('"'),
            '\u{2010}'..='\u{2015}' | '\u{2212}' => plain.push('-'),
            '\u{2026}' => plain.push_str("..."),
            // A soft hyphen, and characters of no width: joiners, and marks of direction and style.
            '\u{AD}' | '\u{200B}'..='\u{200F}' | '\u{202A}'..='\u{202E}' | '\u{2060}' => {}
            '\u{2066}'..='\u{2069}' | '\u{FE0E}' | '\u{FE0F}' | '\u{FEFF}' => {}
            space if space.is_whitespace() && !space.is_ascii() => plain.push(' '),
            other => plain.push(other),
        }
    }
    plain.into()
}

/// As a string of JSON that is all ASCII, so that every character can be seen and sent back.
pub(crate) fn escaped(path: &Path) -> String {
    let mut escaped = String::from('"');
    for unit in path.to_string_lossy().encode_utf16() {
        match u8::try_from(unit) {
            Ok(byte @ (b'"' | b'\\')) => escaped.extend(['\\', byte.into()]),
            Ok(byte @ b' '..=b'~') => escaped.push(byte.into()),
            _ => escaped += &format!("\\u{unit:04x}"),
        }
    }
    escaped + "\""
}
