//! What a tool's result is made of.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Serialize;

/// One block of a tool's result.
#[derive(Clone, Debug, PartialEq)]
pub struct Content(pub(crate) Block);

/// Whatever a tool can return: text, a block, or several blocks.
pub trait IntoContent {
    /// The blocks of the result, in order.
    fn into_content(self) -> Vec<Content>;
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "type", rename_all = "snake_case", rename_all_fields = "camelCase")]
pub(crate) enum Block {
    Text {
        text: String,
    },
    Image {
        data: String,
        mime_type: String,
    },
    #[cfg_attr(
        not(all(feature = "artifacts", target_env = "p2")),
        expect(dead_code, reason = "only the runner makes links")
    )]
    ResourceLink {
        uri: String,
        name: String,
        mime_type: String,
        size: u64,
        description: String,
    },
}

impl Content {
    /// Text for the model to read.
    pub fn text(text: impl Into<String>) -> Self {
        Self(Block::Text { text: text.into() })
    }

    /// An encoded picture for the model to look at. `media_type` is such as `image/png`.
    pub fn image(bytes: &[u8], media_type: impl Into<String>) -> Self {
        Self(Block::Image { data: BASE64_STANDARD.encode(bytes), mime_type: media_type.into() })
    }
}

impl Block {
    /// For revisions before 2025-06-18, which have no links.
    pub(crate) fn without_links(self) -> Self {
        match self {
            Self::ResourceLink { uri, name, description, .. } => {
                Self::Text { text: format!("Resource {uri} ({name})\n{description}") }
            }
            other => other,
        }
    }
}

impl IntoContent for Vec<Content> {
    fn into_content(self) -> Vec<Content> {
        self
    }
}

impl IntoContent for Content {
    fn into_content(self) -> Vec<Content> {
        vec![self]
    }
}

impl IntoContent for String {
    fn into_content(self) -> Vec<Content> {
        vec![Content::text(self)]
    }
}

impl IntoContent for &str {
    fn into_content(self) -> Vec<Content> {
        vec![Content::text(self)]
    }
}
