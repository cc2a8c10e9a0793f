//! Stores the files that a result names and only its guest can find, so that any client can read them.

use std::io;

use serde_json::json;

use crate::json::Json;
use crate::protocol::{Answer, content};
use crate::sandbox::SavedDocument;
use crate::store::artifact::{About, Artifact, Store, WriteError};
use crate::text;

/// Adds a link for each. Blocks.
pub(super) fn attach(answer: Answer, files: &[SavedDocument], store: &Store) -> Answer {
    let block = |file: &SavedDocument| {
        let path = text::printable(&file.path);
        match copy(file, store) {
            Ok(artifact) => Json::of(&json!({
                "type": "resource_link",
                "uri": artifact.id.uri(),
                "name": artifact.about.name,
                "mimeType": artifact.about.media_type,
                "size": artifact.size,
                "description": format!("The server's {path}: {}", artifact.directions()),
            })),
            Err(error) => {
                content::text(&format!("The server's {path} cannot be passed on, since {error}."))
            }
        }
    };
    content::append(answer, &files.iter().map(block).collect::<Vec<_>>())
}

fn copy(file: &SavedDocument, store: &Store) -> Result<Artifact, WriteError> {
    let name = file.path.rsplit('/').next().unwrap_or_default();
    let media_type = match name.rsplit('.').next().unwrap_or_default() {
        "csv" | "html" | "log" | "md" | "txt" | "yaml" | "yml" => "text/plain",
        "jpeg" | "jpg" => "image/jpeg",
        "json" => "application/json",
        "pdf" => "application/pdf",
        "png" => "image/png",
        "webp" => "image/webp",
        _ => "application/octet-stream",
    };
    let draft = store.draft(About::new(name, media_type, false));
    store.put(draft, |out| io::copy(&mut file.open()?, out).map(drop))
}
