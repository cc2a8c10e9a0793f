//! Reads artifacts back for a client: as resources, and through the built-in tool.

use std::fs::File;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::json::{Json, Object};
use crate::protocol::schema::Definition;
use crate::protocol::{Answer, List, RpcError, code, content};
use crate::store::artifact::{Artifact, ArtifactId, READ_TOOL, ReadError, Store, URI_PREFIX};
use crate::units::{KIB, MIB};
use crate::{platform, text};

const DEFAULT_LENGTH: u64 = 32 * KIB as u64;

/// The most that one read returns, even with no limit on lines.
const MAX_LENGTH: u64 = 8 * MIB as u64;

/// Room in a reply for everything but the bytes that were asked for.
const FRAMING: u64 = 1500;

/// Some of an artifact.
struct Part {
    artifact: Artifact,
    offset: u64,
    bytes: Result<String, Vec<u8>>,
}

#[derive(Deserialize)]
struct Arguments {
    uri: String,
    offset: Option<u64>,
    length: Option<u64>,
}

enum Refusal {
    NotFound(String),
    Invalid(String),
    Failed(String),
}

/// What the runner itself adds to the lists. Artifacts are not listed: knowing a link is what
/// entitles one to read it.
pub(crate) fn definitions() -> [(List, Definition); 2] {
    let tool = json!({
        "name": READ_TOOL,
        "description": "Reads part of a result that was too large to send, given its runner://artifacts/ link.",
        "inputSchema": {
            "type": "object",
            "properties": {
                "uri": { "type": "string", "description": "The link." },
                "offset": { "type": "integer", "minimum": 0, "description": "The first byte to read; 0 by default." },
                "length": { "type": "integer", "minimum": 1, "description": "How many bytes to read; 32768 by default." },
            },
            "required": ["uri"],
        },
        "annotations": { "readOnlyHint": true, "openWorldHint": false },
    });
    let template = json!({
        "uriTemplate": format!("{URI_PREFIX}{{id}}{{?offset,length}}"),
        "name": "artifact",
        "description": "A result that was too large to send, or a range of its bytes.",
    });
    [(List::Tools, tool), (List::Templates, template)].map(|(list, item)| {
        (list, Definition::new(list, &Json::of(&item)).expect("our own definitions are sound"))
    })
}

/// Answers `resources/read` within `budget`. Blocks.
pub(crate) fn read_resource(store: &Store, uri: &str, budget: u64) -> Answer {
    let part = parse(uri).and_then(|(id, offset, length)| {
        Part::read(store, id, offset, length.unwrap_or(MAX_LENGTH), budget)
    });
    let part = part.map_err(|refusal| match refusal {
        Refusal::NotFound(why) => RpcError::new(code::RESOURCE_NOT_FOUND, why)
            .with_data(Json::of(&json!({ "uri": text::abridged(uri, 200) }))),
        Refusal::Invalid(why) => RpcError::invalid_params(why),
        Refusal::Failed(why) => RpcError::new(code::INTERNAL, why),
    })?;
    let (whole, length, size) = (part.artifact.id.uri(), part.len(), part.artifact.size);
    let next = part.next().map(|offset| format!("{whole}?offset={offset}"));
    let mut item = json!({
        "uri": if length == size { whole.clone() } else { format!("{whole}?offset={}&length={length}", part.offset) },
        "mimeType": part.artifact.about.media_type,
        "_meta": { "runner/range": { "offset": part.offset, "length": length, "size": size, "next": next } },
    });
    match part.bytes {
        Ok(text) => item["text"] = text.into(),
        Err(bytes) => item["blob"] = BASE64_STANDARD.encode(bytes).into(),
    }
    // A client that asked for no range may not look for one, and must not take a part for the whole.
    let notice = next.filter(|_| uri == whole).map(|next| {
        let text = format!("That is the first {length} of {size} bytes. Read on from {next}");
        json!({ "uri": whole, "mimeType": "text/plain", "text": text })
    });
    let contents: Vec<Value> = [item].into_iter().chain(notice).collect();
    Ok(Object::default().with("contents", Json::of(&contents)))
}

/// Answers the built-in tool within `budget`. Blocks.
pub(crate) fn read_for_model(store: &Store, arguments: Option<&Json>, budget: u64) -> Object {
    let usage = "Give `uri` as a string, and `offset` and `length`, if at all, as whole numbers";
    let part = arguments
        .and_then(Json::parse::<Arguments>)
        .ok_or(Refusal::Invalid(usage.into()))
        .and_then(|asked| {
            let (id, offset, length) = parse(asked.uri.trim())?;
            Part::read(
                store,
                id,
                asked.offset.unwrap_or(offset),
                asked.length.or(length).unwrap_or(DEFAULT_LENGTH),
                budget,
            )
        });
    let part = match part {
        Ok(part) => part,
        Err(Refusal::NotFound(why) | Refusal::Invalid(why) | Refusal::Failed(why)) => {
            return content::tool_error(&why);
        }
    };
    let Part { artifact, offset, .. } = &part;
    let blocks = match &part.bytes {
        Ok(text) => {
            let rest = part
                .next()
                .map_or("That is the end.".into(), |next| format!("Continue with offset {next}."));
            let position =
                format!("[Bytes {offset} to {} of {}. {rest}]", offset + part.len(), artifact.size);
            vec![content::text(text), content::text(&position)]
        }
        Err(_) => {
            let (name, kind) = (&artifact.about.name, &artifact.about.media_type);
            vec![content::text(&format!(
                "{name} is binary data ({kind}), which this tool does not show. {}",
                artifact.directions()
            ))]
        }
    };
    Object::default().with("content", Json::array(&blocks))
}

/// Takes `PREFIX ID [?offset=N] [&length=N]` apart.
fn parse(uri: &str) -> Result<(ArtifactId, u64, Option<u64>), Refusal> {
    let (name, query) = uri.split_once('?').unwrap_or((uri, ""));
    let id = name.strip_prefix(URI_PREFIX).and_then(ArtifactId::parse);
    let id = id.ok_or_else(|| {
        Refusal::NotFound(format!(
            "Resource not found: {} is not an artifact's link",
            Json::of(uri)
        ))
    })?;
    let (mut offset, mut length) = (0, None);
    for pair in query.split('&').filter(|pair| !pair.is_empty()) {
        match pair.split_once('=').map(|(key, value)| (key, value.parse())) {
            Some(("offset", Ok(value))) => offset = value,
            Some(("length", Ok(value))) => length = Some(value),
            _ => {
                return Err(Refusal::Invalid(
                    "A range is written ?offset=N&length=N, in bytes".into(),
                ));
            }
        }
    }
    Ok((id, offset, length))
}

impl Part {
    /// Text is cut back to character boundaries at both ends, so ranges that meet still do.
    fn read(
        store: &Store,
        id: ArtifactId,
        offset: u64,
        length: u64,
        budget: u64,
    ) -> Result<Self, Refusal> {
        let (artifact, file) = store.get(id)?;
        if offset > artifact.size {
            return Err(Refusal::Invalid(format!(
                "The offset is past the end, at {} bytes",
                artifact.size
            )));
        } else if length == 0 {
            return Err(Refusal::Invalid("The length must be at least 1".into()));
        }
        let room = budget.saturating_sub(FRAMING).clamp(64, 6 * MAX_LENGTH) as usize;
        let length = (length.min(MAX_LENGTH) as usize).min(room);
        // Three bytes before and four after show where the characters at the edges begin.
        let base = offset.saturating_sub(3);
        let window = read_at(&file, base, (artifact.size - base).min(length as u64 + 7) as usize)?;
        let (start, end) =
            ((offset - base) as usize, window.len().min((offset - base) as usize + length));
        if artifact.about.is_text {
            let from = text::char_boundary(&window, start);
            let one_character =
                (from + 1..window.len()).find(|&at| text::char_boundary(&window, at) == at);
            let to = text::char_boundary(&window, end).max(one_character.unwrap_or(window.len()));
            if let Ok(text) = str::from_utf8(&window[from..to]) {
                return Ok(Self {
                    artifact,
                    offset: base + from as u64,
                    bytes: Ok(fitting(text, room).into()),
                });
            }
        }
        Ok(Self {
            artifact,
            offset,
            bytes: Err(window[start..end.min(start + room / 4 * 3)].into()),
        })
    }

    fn len(&self) -> u64 {
        self.bytes.as_ref().map_or_else(Vec::len, String::len) as u64
    }

    fn next(&self) -> Option<u64> {
        Some(self.offset + self.len()).filter(|&next| next < self.artifact.size)
    }
}

fn read_at(file: &File, offset: u64, len: usize) -> Result<Vec<u8>, ReadError> {
    let mut bytes = vec![0; len];
    platform::read_exact_at(file, &mut bytes, offset)?;
    Ok(bytes)
}

/// As much of `text` as takes `room` bytes once escaped for JSON.
fn fitting(text: &str, room: usize) -> &str {
    let mut used = 0;
    let overflows = |byte: u8| {
        used += match byte {
            b'"' | b'\\' | b'\n' | b'\r' | b'\t' => 2,
            ..0x20 => 6,
            _ => 1,
        };
        used > room
    };
    &text[..text.bytes().position(overflows).map_or(text.len(), |at| text.floor_char_boundary(at))]
}

impl From<ReadError> for Refusal {
    fn from(error: ReadError) -> Self {
        match error {
            ReadError::Expired(_) | ReadError::Gone => Self::NotFound(error.to_string()),
            ReadError::Io(_) => Self::Failed(error.to_string()),
        }
    }
}
