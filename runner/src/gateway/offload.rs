//! Makes an answer fit on a line, by moving its bulk to the artifact store. Nothing is lost.

use std::cmp::Reverse;
use std::io::{self, Write};

use crate::artifact::{About, Artifact, Store, WriteError};
use crate::json::{self, Json, Object};
use crate::protocol::media::Payload;
use crate::protocol::{Revision, RpcError, content};
use crate::text;
use crate::units::Size;

/// A result of more blocks than this is stored whole.
const MAX_BLOCKS: usize = 2048;

/// The most of a text's beginning that its link shows.
const PREVIEW: u64 = 2000;

const JSON: &str = "application/json";

/// Shrinks the answers to one call. Everything here blocks.
pub(crate) struct Offload<'a> {
    pub store: &'a Store,
    pub tool: &'a str,
    /// Whether the tool declares an output schema, which obliges it to send `structuredContent`.
    pub has_output_schema: bool,
    pub revision: Revision,
    /// The longest that the result or error may be.
    pub budget: u64,
}

/// A block that is to be replaced by a link.
struct Move {
    index: usize,
    block: Json,
    /// `None` if the block is to be kept as JSON, for want of a way to take its bytes out.
    payload: Option<Payload>,
    /// What else the block says, which the link says in its place.
    rest: Object,
    draft: Artifact,
    preview: String,
}

impl Offload<'_> {
    /// `result` is over the budget. If it cannot be stored, the replacement says so.
    pub(crate) fn result(&self, result: &Object) -> Object {
        let moved = match self.plan(result) {
            Some((blocks, moves)) => self
                .move_blocks(blocks, moves)
                .map(|content| result.clone().with("content", content)),
            None => Ok(result.clone()),
        };
        let stored =
            moved.and_then(
                |moved| if moved.len() <= self.budget { Ok(moved) } else { self.whole(result) },
            );
        stored.unwrap_or_else(|error| content::tool_error(&self.lost(result, &error)))
    }

    /// `error` is over the budget.
    pub(crate) fn error(&self, error: &RpcError) -> RpcError {
        let message = match self.store_json("error", &error.object().to_json()) {
            Ok(artifact) => format!(
                "{} sent an error too large to pass on: {}",
                self.tool,
                artifact.directions()
            ),
            Err(cause) => self.lost(error.object(), &cause),
        };
        RpcError::new(error.code(), message)
    }

    /// Picks the largest blocks until the rest would fit, before anything is written.
    fn plan(&self, result: &Object) -> Option<(Vec<Json>, Vec<Move>)> {
        let blocks = result.get("content")?.elements().ok()?.take(MAX_BLOCKS + 1);
        let blocks = blocks
            .collect::<Result<Vec<_>, _>>()
            .ok()
            .filter(|blocks| blocks.len() <= MAX_BLOCKS)?;
        let mut by_size: Vec<usize> = (0..blocks.len()).collect();
        by_size.sort_by_key(|&index| Reverse(blocks[index].len()));
        let (mut len, mut moves) = (result.len(), Vec::new());
        for index in by_size {
            let step = self.plan_move(index, &blocks[index], true);
            let longest = Artifact { size: step.block.len(), ..step.draft.clone() };
            len -= step.block.len().checked_sub(self.link(&longest, &step).len())?;
            moves.push(step);
            if len <= self.budget {
                return Some((blocks, moves));
            }
        }
        None
    }

    fn plan_move(&self, index: usize, block: &Json, decode: bool) -> Move {
        let mut rest = Object::parse(block).ok().filter(|_| decode).unwrap_or_default();
        let mut name = format!("{} result, block {}", self.tool, index + 1);
        let mut payload = Payload::of(&rest);
        let is_text = payload.as_ref().is_some_and(|payload| payload.is_text);
        let carrier = match content::kind(&rest).as_str() {
            "text" => "text",
            "resource" => "resource",
            _ => "data",
        };
        if let Some(mut resource) = rest.object("resource").filter(|_| carrier == "resource") {
            name = resource.get_as("uri").unwrap_or(name);
            resource.remove_all(&["uri", "mimeType", if is_text { "text" } else { "blob" }]);
            payload.take_if(|_| !resource.is_empty() || name.len() > 200);
        }
        rest.remove_all(&["type", "mimeType", carrier]);
        // The link cannot say the rest if that is bulky too, or needs the link's own keys.
        let clashes =
            ["uri", "name", "size", "description"].iter().any(|key| rest.get(key).is_some());
        payload.take_if(|_| clashes || rest.len() > PREVIEW);
        let mut head = Head { bytes: Vec::new(), max: PREVIEW.min(self.budget / 32) as usize };
        let about = match &payload {
            Some(payload) => {
                if payload.is_text {
                    let _ = payload.decode(&mut head);
                }
                About::new(&name, &payload.media_type, payload.is_text)
            }
            None => {
                rest = Object::default();
                head.bytes = block.head(head.max + 1).into();
                About::new(&name, JSON, true)
            }
        };
        Move {
            index,
            block: block.clone(),
            payload,
            rest,
            draft: self.store.draft(about),
            preview: head.text(),
        }
    }

    fn move_blocks(&self, mut blocks: Vec<Json>, moves: Vec<Move>) -> Result<Json, WriteError> {
        // Past the quota, a later block would push out an earlier one, and others' for nothing.
        let exceeds =
            |size: fn(&Move) -> u64| moves.iter().map(size).sum::<u64>() > self.store.quota();
        if exceeds(|step| step.block.len()) && exceeds(Move::stored_size) {
            return Err(WriteError::Quota(self.store.quota()));
        }
        for mut step in moves {
            let artifact = match self.write(&step) {
                Err(WriteError::Io(error)) if error.kind() == io::ErrorKind::InvalidData => {
                    step = self.plan_move(step.index, &step.block, false);
                    self.write(&step)?
                }
                written => written?,
            };
            blocks[step.index] = self.link(&artifact, &step);
        }
        Ok(Json::array(&blocks))
    }

    fn write(&self, step: &Move) -> Result<Artifact, WriteError> {
        self.store.put(step.draft.clone(), |mut out| match &step.payload {
            Some(payload) => payload.decode(&mut out).map_err(|error| match error {
                json::Error::Io(error) => error,
                other => io::Error::new(io::ErrorKind::InvalidData, other),
            }),
            None => step.block.write_to(&mut out),
        })
    }

    fn whole(&self, result: &Object) -> Result<Object, WriteError> {
        let artifact = self.store_json("result", &result.to_json())?;
        let schema = if self.has_output_schema {
            " It is marked as an error only because its structuredContent is there too."
        } else {
            ""
        };
        let description = format!(
            "The whole result was too large to send, so it was stored as JSON.{schema} {}",
            artifact.directions()
        );
        let link = self.block(Object::default(), &artifact, &description);
        let mut short = Object::default().with("content", Json::array([&link]));
        if self.has_output_schema || result.get_as("isError") == Some(true) {
            short.set("isError", Json::literal("true"));
        }
        Ok(short)
    }

    fn store_json(&self, what: &str, json: &Json) -> Result<Artifact, WriteError> {
        let draft = self.store.draft(About::new(&format!("{} {what}", self.tool), JSON, true));
        self.store.put(draft, |mut out| json.write_to(&mut out))
    }

    fn link(&self, artifact: &Artifact, step: &Move) -> Json {
        let begins = if step.preview.is_empty() { "" } else { "\nIt begins:\n" };
        let description =
            format!("Too large to send here: {}{begins}{}", artifact.directions(), step.preview);
        self.block(step.rest.clone(), artifact, &description)
    }

    fn block(&self, rest: Object, artifact: &Artifact, description: &str) -> Json {
        let link = rest
            .with("type", Json::literal(r#""resource_link""#))
            .with("uri", Json::of(&artifact.id.uri()))
            .with("name", Json::of(&artifact.about.name))
            .with("mimeType", Json::of(&artifact.about.media_type))
            .with("size", Json::of(&artifact.size))
            .with("description", Json::of(description));
        content::downgrade_block(&link, self.revision).unwrap_or_else(|| link.to_json())
    }

    fn lost(&self, answer: &Object, cause: &WriteError) -> String {
        tracing::error!("cannot store an answer from {}: {cause}", self.tool);
        format!(
            "{} ran, but its answer of {} is too large to send, and {cause}.",
            self.tool,
            Size(answer.len())
        )
    }
}

impl Move {
    fn stored_size(&self) -> u64 {
        let mut counter = Counter(0);
        match self.payload.as_ref().map(|payload| payload.decode(&mut counter)) {
            Some(Ok(())) => counter.0,
            _ => self.block.len(),
        }
    }
}

struct Counter(u64);

impl Write for Counter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0 += bytes.len() as u64;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Keeps the start of what is written to it, and then fails, to stop the writer.
struct Head {
    bytes: Vec<u8>,
    max: usize,
}

impl Head {
    fn text(&self) -> String {
        String::from_utf8_lossy(&self.bytes[..text::char_boundary(&self.bytes, self.max)]).into()
    }
}

impl Write for Head {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.bytes.write(&bytes[..bytes.len().min(self.max + 1 - self.bytes.len())])
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
