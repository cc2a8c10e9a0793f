//! The bytes that a content block carries, decoded as a stream.

use std::io::{self, Write};

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};

use super::content;
use crate::json::{self, Json, Object};
use crate::units::KIB;

pub(crate) const JSON: &str = "application/json";

const BINARY: &str = "application/octet-stream";

/// What [`extension`] gives for a type that it does not know.
pub(crate) const OTHER_EXTENSION: &str = "bin";

const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

/// The text or data of one block.
pub(crate) struct Payload {
    /// A string: the text itself, or base64.
    pub encoded: Json,
    pub is_text: bool,
    /// See [`media_type`].
    pub media_type: String,
}

impl Payload {
    /// `None` for a link, or a kind of block that we do not know.
    pub(crate) fn of(block: &Object) -> Option<Self> {
        let (holder, text, data) = match content::kind(block).as_str() {
            "text" => (block.clone(), Some("text"), None),
            "image" | "audio" => (block.clone(), None, Some("data")),
            "resource" => (block.object("resource")?, Some("text"), Some("blob")),
            _ => return None,
        };
        let string =
            |key: Option<&str>| holder.get(key?).filter(|value| value.is_string()).cloned();
        let is_text = string(text).is_some();
        let declared = holder.get_as::<String>("mimeType");
        let media_type = media_type(declared.as_deref().unwrap_or_default(), is_text);
        Some(Self { encoded: string(text).or(string(data))?, is_text, media_type })
    }

    /// Of a string that is in no block.
    pub(crate) fn text(string: Json) -> Self {
        Self { encoded: string, is_text: true, media_type: media_type("", true) }
    }

    /// Up to `len` of its first bytes.
    pub(crate) fn head(&self, len: usize) -> Vec<u8> {
        let mut head = vec![0; len];
        let mut unfilled = &mut head[..];
        // It fails once the buffer is full, which spares the rest from being decoded.
        let _ = self.decode(&mut unfilled);
        let filled = len - unfilled.len();
        head.truncate(filled);
        head
    }

    /// Base64 may be broken into lines and may lack its padding. Any other fault in it is
    /// [`io::ErrorKind::InvalidData`].
    pub(crate) fn decode(&self, out: &mut impl Write) -> Result<(), json::Error> {
        if self.is_text {
            return self.encoded.decode_string(out);
        }
        let mut decoder = Base64 { out, pending: Vec::new(), decoded: Vec::new() };
        self.encoded.decode_string(&mut decoder)?;
        Ok(decoder.decode(decoder.pending.len())?)
    }
}

/// `declared` if it is short, printable ASCII and has the form of a media type; otherwise a default.
pub(crate) fn media_type(declared: &str, is_text: bool) -> String {
    let is_sound = declared.len() <= 127
        && declared.contains('/')
        && declared.bytes().all(|b| matches!(b, b' '..=b'~'));
    (if is_sound {
        declared
    } else if is_text {
        "text/plain"
    } else {
        BINARY
    })
    .into()
}

/// The ending for a file of this type. None of them is one that a desktop would run.
pub(crate) fn extension(media_type: &str) -> &'static str {
    match media_type.split(';').next().unwrap_or_default().trim() {
        "image/png" => "png",
        "image/jpeg" => "jpg",
        "image/gif" => "gif",
        "image/webp" => "webp",
        "audio/wav" | "audio/x-wav" => "wav",
        "audio/mpeg" => "mp3",
        "audio/ogg" => "ogg",
        "application/pdf" => "pdf",
        "application/vnd.openxmlformats-officedocument.presentationml.presentation" => "pptx",
        "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet" => "xlsx",
        "application/vnd.openxmlformats-officedocument.wordprocessingml.document" => "docx",
        "application/json" => "json",
        "text/csv" => "csv",
        "text/markdown" => "md",
        other if other.starts_with("text/") => "txt",
        _ => OTHER_EXTENSION,
    }
}

/// Decodes what is written to it. The `base64` crate streams only from a reader.
struct Base64<W> {
    out: W,
    pending: Vec<u8>,
    decoded: Vec<u8>,
}

impl<W: Write> Base64<W> {
    const BLOCK: usize = 64 * KIB;

    fn decode(&mut self, len: usize) -> io::Result<()> {
        let invalid = || io::Error::new(io::ErrorKind::InvalidData, "the data is not valid base64");
        if len < self.pending.len() && self.pending[..len].ends_with(b"=") {
            return Err(invalid());
        }
        self.decoded.clear();
        BASE64.decode_vec(&self.pending[..len], &mut self.decoded).map_err(|_| invalid())?;
        self.pending.drain(..len);
        self.out.write_all(&self.decoded)
    }
}

impl<W: Write> Write for Base64<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let bytes = &bytes[..bytes.len().min(Self::BLOCK)];
        let run = memchr::memchr3(b'\n', b'\r', b' ', bytes).unwrap_or(bytes.len());
        self.pending.extend_from_slice(&bytes[..run]);
        if self.pending.len() > Self::BLOCK {
            self.decode(Self::BLOCK)?;
        }
        Ok(bytes.len().min(run + 1))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::testing::{chunked, pick, seeded};

    #[test]
    fn base64_decodes_alike_wherever_it_is_split_and_however_it_is_spelled() {
        seeded(60, |rng| {
            let len = pick(rng, &[0, 48 * KIB, 96 * KIB]) + rng.random_range(0..40);
            let bytes: Vec<u8> = (0..len).map(|_| rng.random()).collect();
            let mut text = String::from('"');
            for c in BASE64.encode(&bytes).chars() {
                match rng.random_range(0..12) {
                    0 => text += &format!("\\u{:04x}", c as u32),
                    1 => text += &format!("\\r\\n{c}"),
                    _ if c == '/' => text += "\\/",
                    _ => text.push(c),
                }
            }
            text.push('"');
            let most = if len < KIB { 1 } else { 5000 };
            let pieces = chunked(rng, text.as_bytes(), most).into_iter();
            let encoded = Json::Joined(pieces.map(|it| Json::Memory(it.to_vec().into())).collect());
            let mut decoded = Vec::new();
            Payload { encoded, is_text: false, media_type: BINARY.into() }
                .decode(&mut decoded)
                .unwrap();
            assert!(decoded == bytes);
        });
    }
}
