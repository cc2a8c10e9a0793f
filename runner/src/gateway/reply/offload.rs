//! Makes an answer fit on a line, by moving its bulk to the artifact store. Nothing is lost.

use std::time::Instant;

use serde_json::Value;
use sha2::{Digest, Sha256};

use super::blocks::{Blocks, Moved};
use super::elements::Elements;
use super::structured::{Change, Shortened};
use crate::gateway::Method;
use crate::json::{Json, Object};
use crate::protocol::media::JSON;
use crate::protocol::{Answer, Revision, RpcError};
use crate::store::artifact::{About, Artifact, Store, WriteError};
use crate::units::Size;

const STRUCTURED: &str = "structuredContent";

/// The most changes to the structured content that are named.
const MAX_NAMED: u64 = 8;

/// Shrinks the answers to one call. Everything here blocks.
pub(crate) struct Offload<'a> {
    pub store: &'a Store,
    pub method: &'a Method,
    /// The tool's, if the client is shown one. Such a client rejects a success whose
    /// `structuredContent` is missing or does not meet it.
    pub output_schema: Option<Value>,
    pub revision: Revision,
    /// The longest that the result or error may be.
    pub budget: u64,
    /// A picture that has no smaller copy by then is only linked to.
    pub picture_deadline: Instant,
}

/// What becomes of structured content that is too large to send.
enum Remnant {
    /// No client will miss it.
    Omitted,
    Shortened(Shortened),
    /// Its schema allows nothing that fits, and only a failure may go without it.
    Impossible,
}

impl Offload<'_> {
    /// `result` is over the budget. If it cannot be stored, the replacement says so.
    pub(crate) fn result(&self, result: &Object) -> Answer {
        let Some(key) = self.method.content_key() else {
            return self.method.failure("The completions are longer than --max-inline.");
        };
        let stored = self.in_parts(key, result).and_then(|moved| {
            let fitting = moved.filter(|moved| moved.len() <= self.budget);
            fitting.map_or_else(|| self.whole(key, result), Ok)
        });
        stored.or_else(|error| self.method.failure(&self.lost(result, &error)))
    }

    /// `error` is over the budget.
    pub(crate) fn error(&self, error: &RpcError) -> RpcError {
        let message = match self.store_json(self.draft("error"), &error.object().to_json()) {
            Ok(artifact) => format!(
                "{} sent an error too large to pass on: {}",
                self.method.label(),
                artifact.directions()
            ),
            Err(cause) => self.lost(error.object(), &cause),
        };
        RpcError::new(error.code(), message)
    }

    /// Moves blocks, and the structured content too if that is not enough. `None` if neither is.
    fn in_parts(&self, key: &'static str, result: &Object) -> Result<Option<Object>, WriteError> {
        let blocks = |list| Blocks::of(list, self.store, self.elements(), self.budget);
        let Some(blocks) = result.get(key).and_then(blocks) else { return Ok(None) };
        let plan = blocks.plan(result.len(), &[]);
        if plan.as_ref().is_none_or(|plan| plan.is_cramped)
            && let Some(data) = self.structured(result).filter(|data| data.len() > self.data_room())
        {
            let draft = Artifact { size: data.len(), ..self.draft(STRUCTURED) };
            let remnant = self.remnant(result, data, &draft);
            let is_gain = match &remnant {
                Remnant::Omitted => true,
                Remnant::Shortened(shortened) => !shortened.changes.is_empty(),
                // A cramped picture is better than a failure.
                Remnant::Impossible => plan.is_none(),
            };
            if is_gain
                && let Some(moved) = self.with_data_moved(result, &blocks, data, draft, remnant)?
            {
                return Ok(Some(moved));
            }
        }
        let Some(plan) = plan else { return Ok(None) };
        let moved = blocks.carry_out(plan, 0, self.picture_deadline)?;
        Ok(Some(result.clone().with(key, Json::array(&moved.list))))
    }

    /// A tool's result with `remnant` for its structured content, and a last block that links to that.
    fn with_data_moved(
        &self,
        result: &Object,
        blocks: &Blocks<'_>,
        data: &Json,
        draft: Artifact,
        mut remnant: Remnant,
    ) -> Result<Option<Object>, WriteError> {
        let description = format!(
            "The {STRUCTURED} was too large to send, so it was stored as JSON.{} {}",
            self.explain(&remnant),
            draft.directions()
        );
        let link =
            self.elements().link(&Object::default(), &Object::default(), &draft, &description);
        let (repeating, repeated) = repeated_pictures(blocks, &remnant);
        let len = remnant.put_in(result.clone(), &draft).len() + link.len() + 1;
        let Some(plan) = blocks.plan(len, &repeated) else { return Ok(None) };
        let Moved { list, previews } = blocks.carry_out(plan, data.len(), self.picture_deadline)?;
        let artifact = self.store_json(draft, data)?;
        if let (Remnant::Shortened(shortened), Some(schema)) = (&mut remnant, &self.output_schema) {
            for (change, block) in repeating.into_iter().zip(repeated) {
                let change = &shortened.changes[change];
                if let Some((_, preview)) = previews.iter().find(|(index, _)| *index == block)
                    && let Some(json) =
                        shortened.with_picture(change, schema, &preview.data, preview.media_type)
                {
                    shortened.json = json;
                }
            }
        }
        let list = Json::array(list.iter().chain([&link]));
        Ok(Some(remnant.put_in(result.clone(), &artifact).with("content", list)))
    }

    fn whole(&self, key: &'static str, result: &Object) -> Result<Object, WriteError> {
        let artifact = self.store_json(self.draft("result"), &result.to_json())?;
        let mut short = Object::default();
        let mut explanation = String::new();
        if let Some(data) = self.structured(result) {
            let remnant = self.remnant(result, data, &artifact);
            explanation = self.explain(&remnant);
            short = remnant.put_in(short, &artifact);
        }
        if result.flag("isError") {
            short.set("isError", Json::literal("true"));
        }
        let description = format!(
            "The whole result was too large to send, so it was stored as JSON.{explanation} {}",
            artifact.directions()
        );
        let link =
            self.elements().link(&Object::default(), &Object::default(), &artifact, &description);
        Ok(short.with(key, Json::array([&link])))
    }

    fn structured<'r>(&self, result: &'r Object) -> Option<&'r Json> {
        result.get(STRUCTURED).filter(|_| matches!(self.method, Method::Tool(_)))
    }

    /// What shortened data aims for. Some clients give all of it to the model.
    fn data_room(&self) -> u64 {
        (self.budget / 32).max(1024)
    }

    /// `artifact` is to hold all of `data`.
    fn remnant(&self, result: &Object, data: &Json, artifact: &Artifact) -> Remnant {
        let Some(schema) = self.output_schema.as_ref().filter(|_| !result.flag("isError")) else {
            return Remnant::Omitted;
        };
        let notice = format!("[Too large to send here. It is within {}.]", artifact.id.uri());
        // The rest is for the link and its explanation.
        let limit = self.budget.saturating_sub(self.budget / 8 + 2048).max(self.data_room());
        Shortened::of(data, schema, &notice, self.data_room(), limit)
            .map_or(Remnant::Impossible, Remnant::Shortened)
    }

    /// A sentence for the link's description, with a space before it, or nothing.
    fn explain(&self, remnant: &Remnant) -> String {
        match remnant {
            Remnant::Shortened(Shortened { changes, .. }) if !changes.is_empty() => {
                let most = (self.budget / 2048).clamp(1, MAX_NAMED) as usize;
                let mut named: Vec<_> = changes.iter().take(most).map(Change::to_string).collect();
                if changes.len() > most {
                    named.push(format!("and {} more", changes.len() - most));
                }
                format!(" The {STRUCTURED} here is incomplete: {}.", named.join("; "))
            }
            Remnant::Impossible => format!(
                " The call succeeded. It is marked as an error only because the tool's output \
                schema allows no {STRUCTURED} that is short enough."
            ),
            _ => String::new(),
        }
    }

    fn elements(&self) -> Elements<'_> {
        Elements { method: self.method, revision: self.revision }
    }

    fn draft(&self, what: &str) -> Artifact {
        self.store.draft(About::new(&format!("{} {what}", self.method.label()), JSON, true))
    }

    fn store_json(&self, draft: Artifact, json: &Json) -> Result<Artifact, WriteError> {
        self.store.put(draft, |mut out| json.write_to(&mut out))
    }

    fn lost(&self, answer: &Object, cause: &WriteError) -> String {
        tracing::error!("cannot store an answer from {}: {cause}", self.method.label());
        format!(
            "{} ran, but its answer of {} is too large to send, and {cause}.",
            self.method.label(),
            Size(answer.len())
        )
    }
}

impl Remnant {
    /// `artifact` has all of the data. A program learns of that from `_meta`.
    fn put_in(&self, mut result: Object, artifact: &Artifact) -> Object {
        result.remove(STRUCTURED);
        match self {
            Self::Omitted => result,
            Self::Impossible => result.with("isError", Json::literal("true")),
            Self::Shortened(Shortened { json, changes }) => {
                if !changes.is_empty() {
                    let meta = result.object("_meta").unwrap_or_default();
                    let meta = meta.with("runner/shortened", Json::of(&artifact.id.uri()));
                    result.set("_meta", meta.to_json());
                }
                result.with(STRUCTURED, json.clone())
            }
        }
    }
}

/// The indexes of the changes that replaced a repeat of a picture, and of each one's block.
fn repeated_pictures(blocks: &Blocks<'_>, remnant: &Remnant) -> (Vec<usize>, Vec<usize>) {
    let Remnant::Shortened(shortened) = remnant else { return Default::default() };
    let pictures: Vec<_> =
        blocks.pictures().map(|(index, picture)| (index, digest(picture.encoded()))).collect();
    let block_of = |change: &Change| {
        let wanted = digest(change.original().filter(|_| !pictures.is_empty())?)?;
        pictures.iter().find(|(_, digest)| *digest == Some(wanted)).map(|(index, _)| *index)
    };
    let changes = shortened.changes.iter().enumerate();
    changes.filter_map(|(index, change)| Some((index, block_of(change)?))).unzip()
}

/// Lets long texts be compared without being loaded.
fn digest(json: &Json) -> Option<[u8; 32]> {
    let mut hasher = Sha256::new();
    json.write_to(&mut hasher).ok()?;
    Some(hasher.finalize().into())
}
