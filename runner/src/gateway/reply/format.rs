//! Gives an answer the form that the client's revision takes, and the size that its line allows.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::timeout;

use super::offload::Offload;
use crate::blocking;
use crate::gateway::{Gateway, Method};
use crate::guest::Reply;
use crate::json::{Json, Object};
use crate::protocol::{Answer, IDENTITY, Id, List, Revision, RpcError, code, content, meta};
use crate::supervisor::Failure;

/// The least that a line limit may be: an answer that says where the rest went needs room.
pub(crate) const MIN_LINE: u64 = 4096;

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
        let envelope = r#"{"jsonrpc":"2.0","id":,"result":}"#.len() as u64 + id.to_json().len() + 1;
        Self { revision, budget: line.saturating_sub(envelope) }
    }

    /// Turns the end of a call into the answer for the client.
    pub(crate) async fn deliver(
        self,
        gateway: &Arc<Gateway>,
        method: &Method,
        ending: Result<Reply, Failure>,
        time_left: Option<Duration>,
    ) -> Reply {
        // A failure is told whole, though the call's time may be up.
        let time_left = time_left.filter(|_| ending.is_ok());
        let reply = ending.unwrap_or_else(|failure| method.failure(&failure.to_string()).into());
        // Adapting adds a little, or at worst escapes every byte of a copy.
        let body = body(&reply.answer);
        let copies =
            if body.get("structuredContent").is_some() || !self.revision.has_resource_links() {
                3
            } else {
                1
            };
        if !body.is_large() && copies * body.len() + MIN_LINE / 4 <= self.budget {
            return self.shape(gateway, method, reply);
        }
        let owned = (gateway.clone(), method.clone());
        let shaping = blocking::run(move || self.shape(&owned.0, &owned.1, reply));
        timeout(time_left.unwrap_or(Duration::MAX), shaping).await.unwrap_or_else(|_| {
            let late = format!(
                "{}: timed out: the call was run, but --max-time passed while its result was being stored.",
                method.label()
            );
            self.finish(method.failure(&late)).into()
        })
    }

    /// Adds or removes what only modern answers have.
    pub(crate) fn finish(self, answer: Answer) -> Answer {
        let is_modern = self.revision.is_modern();
        let mut result =
            answer.map_err(|error| if is_modern { error.modernized() } else { error })?;
        let kind = result.remove("resultType").filter(Json::is_string);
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

    /// Without these, a modern client rejects a list. Asking again costs it next to nothing.
    pub(crate) fn cacheable(self, mut result: Object) -> Object {
        for (key, default) in [("ttlMs", "0"), ("cacheScope", r#""private""#)] {
            if self.revision.is_modern() && result.get(key).is_none() {
                result.set(key, Json::literal(default));
            }
        }
        result
    }

    fn shape(self, gateway: &Gateway, method: &Method, reply: Reply) -> Reply {
        let answer = match reply.answer.as_ref().is_ok_and(|_| reply.is_interim()) {
            true if body(&reply.answer).len() + MIN_LINE / 16 <= self.budget => reply.answer,
            true => method.failure(&format!(
                "{} asked for input with more than fits --max-inline.",
                method.label()
            )),
            false => self.adapt(gateway, method, reply.answer),
        };
        Reply { answer: self.fit(gateway, method, self.finish(answer)), ..reply }
    }

    fn adapt(self, gateway: &Gateway, method: &Method, answer: Answer) -> Answer {
        let is_lost =
            |error: &RpcError| matches!(method, Method::Resource(_)) && error.is_not_found();
        let mut result = answer.map_err(|error| {
            if is_lost(&error) { error.with_code(code::RESOURCE_NOT_FOUND) } else { error }
        })?;
        let adapted = match method {
            Method::Tool(_) => content::downgrade(&mut result, self.revision, &gateway.scratch),
            Method::Prompt(_) => {
                content::downgrade_prompt(&mut result, self.revision, &gateway.scratch)
            }
            Method::Resource(_) => {
                // A guest cannot know that a token limits who may read it.
                let is_shared =
                    gateway.settings.tenant.as_ref().is_some_and(|name| !name.is_empty());
                result.remove_all(if is_shared { &["cacheScope"] } else { &[] });
                return Ok(self.cacheable(result));
            }
            Method::Completion(_) => Ok(()),
        };
        match adapted {
            Ok(()) => Ok(result),
            Err(error) => method.failure(&format!(
                "{}: sent a result that cannot be relayed: {error}.",
                method.label()
            )),
        }
    }

    fn fit(self, gateway: &Gateway, method: &Method, answer: Answer) -> Answer {
        if body(&answer).len() <= self.budget {
            return answer;
        }
        let tool = gateway.catalog.borrow().find(List::Tools, method.subject()).cloned();
        let has_output_schema =
            tool.is_some_and(|it| it.definition.fields.get("outputSchema").is_some());
        let Self { revision, budget } = self;
        let offload = Offload {
            store: &gateway.settings.artifacts,
            method,
            has_output_schema,
            revision,
            budget,
        };
        let answer = answer
            .map_err(|error| offload.error(&error))
            .and_then(|result| offload.result(&result));
        self.finish(
            answer.map(
                |it| {
                    if matches!(method, Method::Resource(_)) { self.cacheable(it) } else { it }
                },
            ),
        )
    }
}

fn body(answer: &Answer) -> &Object {
    answer.as_ref().unwrap_or_else(RpcError::object)
}
