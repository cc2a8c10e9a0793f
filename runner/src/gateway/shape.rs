//! Gives an answer the form that the client's revision takes, and the size that its line allows.

use std::sync::Arc;

use super::Gateway;
use super::offload::Offload;
use crate::blocking;
use crate::json::{Json, Object};
use crate::protocol::{Answer, IDENTITY, Id, Revision, RpcError, content, meta};
use crate::supervisor::{Failure, Reply};

/// The least that a line limit may be: an answer that says where the rest went needs room.
pub(crate) const MIN_LINE: u64 = 4096;

/// What one answer must look like.
#[derive(Clone, Copy)]
pub(crate) struct Shape {
    pub revision: Revision,
    /// The longest that its result or error may be.
    pub budget: u64,
}

impl Shape {
    /// For an answer that may take up `line` bytes, envelope and line feed included.
    pub(crate) fn new(revision: Revision, id: &Id, line: u64) -> Self {
        let envelope = r#"{"jsonrpc":"2.0","id":,"result":}"#.len() as u64 + id.to_json().len() + 1;
        Self { revision, budget: line.saturating_sub(envelope) }
    }

    /// Turns the end of a call to `tool` into the answer for the client.
    pub(crate) async fn deliver(
        self,
        gateway: Arc<Gateway>,
        tool: String,
        outcome: Result<Reply, Failure>,
    ) -> Reply {
        let Reply { answer, charge } = outcome.unwrap_or_else(|failure| Reply {
            answer: Ok(content::tool_error(&failure.to_string())),
            charge: None,
        });
        // Adapting adds a little, or at worst escapes every byte of a copy.
        let body = body(&answer);
        let may_block = body.is_large() || 3 * body.len() + MIN_LINE / 4 > self.budget;
        let shape = move || {
            let answer = self.finish(answer.map(|result| self.adapt(&gateway, &tool, result)));
            Reply { answer: self.fit(&gateway, &tool, answer), charge }
        };
        blocking::run_if(may_block, shape).await
    }

    /// Adds or removes what only modern answers have.
    pub(super) fn finish(self, answer: Answer) -> Answer {
        let is_modern = self.revision.is_modern();
        let mut result =
            answer.map_err(|error| if is_modern { error.modernized() } else { error })?;
        let kind = result.remove("resultType").filter(Json::is_string);
        if is_modern {
            let meta = result.object("_meta").unwrap_or_default().with(meta::SERVER_INFO, IDENTITY);
            result.set("resultType", kind.unwrap_or(Json::literal(r#""complete""#)));
            result.set("_meta", meta.to_json());
        }
        Ok(result)
    }

    /// Without these, a modern client rejects a list. Asking again costs it next to nothing.
    pub(super) fn cacheable(self, result: Object) -> Object {
        match self.revision.is_modern() {
            true => result
                .with("ttlMs", Json::literal("0"))
                .with("cacheScope", Json::literal(r#""private""#)),
            false => result,
        }
    }

    fn adapt(self, gateway: &Gateway, tool: &str, mut result: Object) -> Object {
        let is_interim = result
            .get("resultType")
            .is_some_and(|kind| kind.is_string() && !kind.is(r#""complete""#));
        let problem = match is_interim {
            true if result.len() + MIN_LINE / 16 > self.budget => {
                "asked for input with more than fits --max-inline".into()
            }
            true if self.revision.is_modern() => return result,
            true => "asked for input, which cannot be passed to a client of this revision".into(),
            false => match content::downgrade(&mut result, self.revision, &gateway.scratch) {
                Ok(()) => return result,
                Err(error) => format!("sent a result that cannot be relayed: {error}"),
            },
        };
        content::tool_error(&format!("{tool}: {problem}."))
    }

    fn fit(self, gateway: &Gateway, tool: &str, answer: Answer) -> Answer {
        if body(&answer).len() <= self.budget {
            return answer;
        }
        let has_output_schema = gateway.catalogue.borrow().has_output_schema(tool);
        let Self { revision, budget } = self;
        let offload =
            Offload { store: &gateway.artifacts, tool, has_output_schema, revision, budget };
        self.finish(
            answer.map(|result| offload.result(&result)).map_err(|error| offload.error(&error)),
        )
    }
}

fn body(answer: &Answer) -> &Object {
    answer.as_ref().unwrap_or_else(RpcError::object)
}
