//! What results and prompts are made of.

use crate::json::Text;

/// One block of a tool's result or of a prompt's message.
#[derive(Clone, Debug, PartialEq)]
pub struct Content(Block);

#[derive(Clone, Debug, PartialEq)]
enum Block {
    Text(String),
    /// JSON, and what to send instead to a revision before `since`.
    Other {
        json: Vec<u8>,
        since: &'static str,
        instead: Option<Box<Content>>,
    },
}

impl Content {
    /// Text for the model to read.
    pub fn text(text: impl Into<String>) -> Self {
        Self(Block::Text(text.into()))
    }

    /// An encoded picture for the model to look at. `media_type` is such as `image/png`.
    pub fn image(bytes: &[u8], media_type: &str) -> Self {
        Self::other(&mut media("image", bytes, media_type), "", None)
    }

    /// Encoded sound. `media_type` is such as `audio/wav`.
    pub fn audio(bytes: &[u8], media_type: &str) -> Self {
        let instead = Self::text(format!(
            "[{} bytes of {media_type}, which this client cannot take]",
            bytes.len()
        ));
        Self::other(&mut media("audio", bytes, media_type), "2025-03-26", Some(instead))
    }

    /// The text of a resource, along with where it came from.
    pub fn resource(uri: &str, media_type: &str, text: &str) -> Self {
        let mut json = Text::default();
        json.raw(r#"{"type":"resource","resource":{"uri":"#).string(uri);
        json.raw(r#","mimeType":"#).string(media_type).raw(r#","text":"#).string(text);
        Self::other(json.raw("}}"), "", None)
    }

    /// A link to a resource, which the client may read if it wants to.
    pub fn link(uri: &str, name: &str, description: &str) -> Self {
        Self::link_with(uri, name, description, "")
    }

    /// The text, if this is a block of text.
    pub fn as_text(&self) -> Option<&str> {
        match &self.0 {
            Block::Text(text) => Some(text),
            Block::Other { .. } => None,
        }
    }

    /// `more` is further members, each after a comma.
    pub(crate) fn link_with(uri: &str, name: &str, description: &str, more: &str) -> Self {
        let mut json = Text::default();
        json.raw(r#"{"type":"resource_link","uri":"#).string(uri).raw(r#","name":"#).string(name);
        json.raw(more).raw(r#","description":"#).string(description);
        let instead = Self::text(format!("Resource {uri} ({name})\n{description}"));
        Self::other(json.raw("}"), "2025-06-18", Some(instead))
    }

    pub(crate) fn write(&self, revision: &str, out: &mut Text) {
        match &self.0 {
            Block::Text(text) => write_text(text, out),
            Block::Other { since, instead: Some(instead), .. } if revision < *since => {
                instead.write(revision, out)
            }
            Block::Other { json, .. } => out.0.extend_from_slice(json),
        }
    }

    fn other(json: &mut Text, since: &'static str, instead: Option<Self>) -> Self {
        Self(Block::Other {
            json: std::mem::take(&mut json.0),
            since,
            instead: instead.map(Box::new),
        })
    }
}

impl From<String> for Content {
    fn from(text: String) -> Self {
        Self::text(text)
    }
}

impl From<&str> for Content {
    fn from(text: &str) -> Self {
        Self::text(text)
    }
}

pub(crate) fn write_text(text: &str, out: &mut Text) {
    out.raw(r#"{"type":"text","text":"#).string(text).raw("}");
}

fn media(kind: &str, bytes: &[u8], media_type: &str) -> Text {
    let mut json = Text::default();
    json.raw(r#"{"type":""#).raw(kind).raw(r#"","data":"#).base64(bytes);
    json.raw(r#","mimeType":"#).string(media_type).raw("}");
    json
}
