//! Turns the end of a call into the answer for the client.

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::Value;
use tokio::time::timeout;

use super::format::{MIN_LINE, ReplyFormat};
use super::offload::Offload;
use super::saved_files;
use crate::blocking;
use crate::gateway::catalog::Address;
use crate::gateway::{Gateway, Method};
use crate::guest::{Reply, Spec};
use crate::json::{self, Object};
use crate::protocol::{Answer, List, RpcError, apps, code, content, repair};
use crate::supervisor::Failure;

/// For all the pictures of one result, with their waits for a turn.
const PICTURE_TIME: Duration = Duration::from_secs(10);

pub(crate) struct Delivery {
    pub format: ReplyFormat,
    pub gateway: Arc<Gateway>,
    pub method: Method,
    /// The guest that answered, if one did.
    pub guest: Option<Arc<Spec>>,
}

impl Delivery {
    /// `time_left` is for storing what is too large to send.
    pub(crate) async fn of(
        self,
        ending: Result<Reply, Failure>,
        time_left: Option<Duration>,
    ) -> Reply {
        let (mut reply, time_left) = match ending {
            Ok(reply) => (reply, time_left),
            // A failure is told whole, though the call's time may be up.
            Err(failure) => (self.method.failure(&failure.to_string()).into(), None),
        };
        if !reply.files.is_empty() {
            let (files, gateway) = (std::mem::take(&mut reply.files), self.gateway.clone());
            let attach =
                move || saved_files::attach(reply.answer, &files, &gateway.settings.artifacts);
            reply.answer = blocking::run(attach).await;
        }
        let (format, body) = (self.format, body(&reply.answer));
        // Adapting adds a little, or at worst escapes every byte of a copy, or lengthens every URI.
        let may_copy =
            body.get("structuredContent").is_some() || !format.revision.has_resource_links();
        let growth = match (self.guest_to_readdress(), may_copy) {
            (Some(_), _) => 8,
            (None, true) => 3,
            (None, false) => 1,
        };
        let longest = growth * body.len() + MIN_LINE / 4;
        if !body.is_large() && longest <= format.budget.min(json::LARGE as u64) {
            return self.shape(reply, time_left);
        }
        let method = self.method.clone();
        let shaping = blocking::run(move || self.shape(reply, time_left));
        timeout(time_left.unwrap_or(Duration::MAX), shaping).await.unwrap_or_else(|_| {
            let late = format!(
                "{}: timed out: the call was run, but --max-time passed while its result was being stored.",
                method.label()
            );
            format.finish(method.failure(&late)).into()
        })
    }

    fn shape(&self, reply: Reply, time_left: Option<Duration>) -> Reply {
        let label = || self.method.label();
        let answer = if let Some(kind) = reply.unknown_type() {
            self.method
                .failure(&format!("{}: sent a result of an unknown resultType, {kind}.", label()))
        } else if !reply.is_interim() {
            self.adapt(reply.answer)
        } else if body(&reply.answer).len() + MIN_LINE / 16 <= self.format.budget {
            reply.answer
        } else {
            self.method
                .failure(&format!("{} asked for input with more than fits --max-inline.", label()))
        };
        Reply { answer: self.fit(self.format.finish(answer), time_left), ..reply }
    }

    fn adapt(&self, answer: Answer) -> Answer {
        match answer {
            Ok(result) => self.adapt_result(result).or_else(|error| {
                let label = self.method.label();
                self.method
                    .failure(&format!("{label}: sent a result that cannot be relayed: {error}."))
            }),
            Err(error) if matches!(self.method, Method::Resource(_)) && error.is_not_found() => {
                Err(error.with_code(code::RESOURCE_NOT_FOUND))
            }
            Err(error) => Err(error),
        }
    }

    fn adapt_result(&self, mut result: Object) -> Result<Object, json::Error> {
        let (revision, scratch) = (self.format.revision, &self.gateway.scratch);
        if let Some(key) = self.method.content_key() {
            repair::result(&mut result, key, scratch)?;
            self.readdress(&mut result, key)?;
        }
        match self.method {
            Method::Tool(_) => content::downgrade(&mut result, revision, scratch)?,
            Method::Prompt(_) => content::downgrade_prompt(&mut result, revision, scratch)?,
            Method::Completion(_) => repair::completion(&mut result)?,
            Method::Resource(_) => {
                // A guest cannot know that a token limits who may read it.
                if self.gateway.settings.caller().is_some() {
                    result.remove("cacheScope");
                }
                result = self.format.cacheable(result);
            }
        }
        Ok(result)
    }

    /// Makes every URI in the result lead back to its guest, and hides the secrets in those that it lists.
    fn readdress(&self, result: &mut Object, key: &'static str) -> Result<(), json::Error> {
        let Some(guest) = self.guest_to_readdress() else { return Ok(()) };
        let address = |own: &str| {
            let catalog = self.gateway.catalog.borrow();
            let disguised = catalog.member(guest).and_then(|member| member.disguised_uri(own));
            let uri = disguised.as_deref().unwrap_or(own);
            match &self.method {
                Method::Resource(asked) if Address::parse(asked).own == uri => {
                    (asked != own).then(|| asked.clone())
                }
                _ => catalog.give_out(guest, uri).or(disguised),
            }
        };
        apps::readdress(result, address);
        let edit = |element: &_| content::readdressed(element, &address);
        if let Some(list) = result.get(key)
            && let Some(list) = content::edit_elements(list, &self.gateway.scratch, edit)?
        {
            result.set(key, list);
        }
        Ok(())
    }

    fn guest_to_readdress(&self) -> Option<&str> {
        let name = &*self.guest.as_ref()?.sandbox.name;
        let catalog = self.gateway.catalog.borrow();
        let has_disguises = || catalog.member(name).is_some_and(|member| member.has_disguised_uris);
        (catalog.has_rivals(name) || has_disguises()).then_some(name)
    }

    fn fit(&self, answer: Answer, time_left: Option<Duration>) -> Answer {
        let Self { format, gateway, method, .. } = self;
        if body(&answer).len() <= format.budget {
            return answer;
        }
        // A copy is a courtesy, and must leave the call time to end in.
        let picture_time = time_left.map_or(PICTURE_TIME, |left| PICTURE_TIME.min(left / 2));
        let offload = Offload {
            store: &gateway.settings.artifacts,
            method,
            output_schema: self.output_schema(),
            revision: format.revision,
            budget: format.budget,
            picture_deadline: Instant::now() + picture_time,
        };
        format.finish(match (answer, method) {
            (Err(error), _) => Err(offload.error(&error)),
            (Ok(result), Method::Resource(_)) => {
                offload.result(&result).map(|it| format.cacheable(it))
            }
            (Ok(result), _) => offload.result(&result),
        })
    }

    /// The tool's, if this client is shown it.
    fn output_schema(&self) -> Option<Value> {
        let Method::Tool(name) = &self.method else { return None };
        let definition = self.gateway.catalog.borrow().find(List::Tools, name)?.definition.clone();
        let is_shown = self.format.revision.is_modern() || !definition.modern_output;
        definition.fields.get_as("outputSchema").filter(|_| is_shown)
    }
}

fn body(answer: &Answer) -> &Object {
    answer.as_ref().unwrap_or_else(RpcError::object)
}
