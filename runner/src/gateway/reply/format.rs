//! The form that the client's revision gives every answer, and the size that its line allows.

use crate::json::{Json, Object};
use crate::protocol::{Answer, IDENTITY, Id, Revision, meta};
use crate::units::MIB;

/// The least that a line limit may be: an answer that says where the rest went needs room.
pub(crate) const MIN_LINE: u64 = 4096;

const MAX_FOR_VIEW: u64 = 64 * MIB as u64;

/// What one answer must look like.
#[derive(Clone, Copy)]
pub(crate) struct ReplyFormat {
    pub revision: Revision,
    /// The longest that its result or error may be.
    pub budget: u64,
}

impl ReplyFormat {
    /// For an answer that may take up `line` bytes, envelope and line feed included.
    pub(crate) fn new(revision: Revision, id: &Id, line: u64) -> Self {
        let envelope = r#"{"jsonrpc":"2.0","id":,"result":}"#.len() as u64 + id.len() + 1;
        Self { revision, budget: line.saturating_sub(envelope) }
    }

    /// A link would be of no use to an app's view, and what it is sent costs the model nothing.
    pub(crate) fn for_view(self) -> Self {
        Self { budget: self.budget.max(MAX_FOR_VIEW), ..self }
    }

    /// Adds or removes what only modern answers have.
    pub(crate) fn finish(self, answer: Answer) -> Answer {
        let is_modern = self.revision.is_modern();
        let mut result =
            answer.map_err(|error| if is_modern { error.modernized() } else { error })?;
        let kind = result.remove("resultType").filter(Json::is_string);
        if result.get("_meta").is_some_and(|meta| !meta.is_object()) {
            result.remove("_meta");
        }
        if is_modern {
            let meta = result.object("_meta").unwrap_or_default().with(meta::SERVER_INFO, IDENTITY);
            result.set("resultType", kind.unwrap_or(Json::literal(r#""complete""#)));
            result.set("_meta", meta.to_json());
        } else if let Some(mut meta) = result.object("_meta")
            && meta.remove(meta::SERVER_INFO).is_some()
        {
            result.remove("_meta");
            if !meta.is_empty() {
                result.set("_meta", meta.to_json());
            }
        }
        Ok(result)
    }

    /// Without valid values for these, a modern client rejects a list or a resource. Asking again
    /// costs it next to nothing.
    pub(crate) fn cacheable(self, mut result: Object) -> Object {
        if self.revision.is_modern() {
            if result.get_as::<u64>("ttlMs").is_none() {
                let ttl = result.get_as::<f64>("ttlMs").unwrap_or_default();
                result.set("ttlMs", Json::of(&(ttl as u64)));
            }
            if result.string("cacheScope").is_none_or(|scope| scope != "public") {
                result.set("cacheScope", Json::literal(r#""private""#));
            }
        }
        result
    }
}
