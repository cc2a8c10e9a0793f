//! A block that holds a picture, and the same block with a smaller copy in it.

use std::io::Cursor;
use std::time::Instant;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use crate::json::{Json, Object};
use crate::picture::{self, Format, Shrunk};
use crate::protocol::content;
use crate::protocol::media::Payload;

/// The most that a [`note`] adds to a link, as JSON.
pub(super) const MAX_NOTE: u64 = 160;

/// An image block or an embedded resource, in a format that can be decoded.
pub(super) struct Picture {
    block: Object,
    payload: Payload,
}

/// A smaller copy, as a block says it.
pub(super) struct Preview {
    /// A string of base64.
    pub data: String,
    pub media_type: &'static str,
    note: String,
}

impl Picture {
    pub(super) fn of(block: &Json) -> Option<Self> {
        let block = Object::parse(block).ok()?;
        let payload = Payload::of(&block).filter(|payload| !payload.is_text)?;
        if content::kind(&block) != "image" && !payload.media_type.starts_with("image/") {
            return None;
        }
        Format::of(&payload.head(Format::HEAD))?;
        Some(Self { block, payload })
    }

    /// The string of base64, as the guest spelled it.
    pub(super) fn encoded(&self) -> &Json {
        &self.payload.encoded
    }

    /// A copy whose base64 is at most `max_len` long.
    pub(super) fn shrink(
        &self,
        max_len: u64,
        deadline: Instant,
    ) -> Result<Preview, picture::Error> {
        let shrunk = picture::shrink(|| self.read(), (max_len / 4 * 3) as usize, deadline)?;
        Ok(Preview {
            data: BASE64_STANDARD.encode(&shrunk.copy.bytes),
            media_type: shrunk.copy.media_type,
            note: describe(&shrunk),
        })
    }

    /// The block, with all that it says but for its picture.
    pub(super) fn block_with(&self, data: &str, media_type: &str) -> Json {
        let fill = |holder: Object, key| {
            holder.with(key, Json::of(data)).with("mimeType", Json::of(media_type)).to_json()
        };
        match self.block.object("resource").filter(|_| content::kind(&self.block) == "resource") {
            Some(resource) => self.block.clone().with("resource", fill(resource, "blob")).to_json(),
            None => fill(self.block.clone(), "data"),
        }
    }

    fn read(&self) -> Result<Vec<u8>, picture::Error> {
        let longest = self.encoded().len().min(picture::MAX_FILE as u64) as usize;
        let mut file = vec![0; longest];
        let mut out = Cursor::new(&mut file[..]);
        let decoded = self.payload.decode(&mut out);
        let len = out.position() as usize;
        match decoded {
            Ok(()) => file.truncate(len),
            Err(_) if len == picture::MAX_FILE => return Err(picture::Error::FileTooLarge),
            Err(_) => return Err(picture::Error::Undecodable),
        }
        Ok(file)
    }
}

/// What the link to the original adds to its description.
pub(super) fn note(outcome: &Result<Preview, picture::Error>) -> String {
    match outcome {
        Ok(preview) => preview.note.clone(),
        Err(cause) => format!("\nNo smaller copy was made, since {cause}."),
    }
}

fn describe(shrunk: &Shrunk) -> String {
    let (width, height) = shrunk.original_size;
    let (across, down) = shrunk.copy.size;
    let part = if shrunk.is_animated { " of its first frame" } else { "" };
    format!(
        "\nThat is the original, of {width}x{height} pixels. The picture beside this link is a \
        smaller copy{part}, of {across}x{down}."
    )
}
