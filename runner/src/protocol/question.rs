//! What a server may ask of a client: elicitation, sampling and roots.

use serde_json::json;

use super::{Params, Revision, RpcError, code, form, meta};
use crate::json::{Json, Object};

const ELICITATION: &str = "elicitation/create";
const SAMPLING: &str = "sampling/createMessage";
const ROOTS: &str = "roots/list";

#[derive(Clone, Debug)]
pub(crate) struct Question {
    pub method: &'static str,
    pub params: Params,
    /// Whether the call goes on if the client cannot be asked.
    pub is_optional: bool,
}

impl Question {
    /// `None` if the method is not one of the three.
    pub(crate) fn new(method: &str, mut params: Params) -> Option<Self> {
        // The client's progress would have no way back.
        params.meta.remove(meta::PROGRESS_TOKEN);
        params.fields.remove("task");
        params.fields.remove_nulls();
        let method = [ELICITATION, SAMPLING, ROOTS].into_iter().find(|it| *it == method)?;
        Some(Self { method, params, is_optional: false })
    }

    /// From a value of `inputRequests`.
    pub(crate) fn parse(json: &Json) -> Option<Self> {
        let request = Object::parse(json).ok()?;
        let params = request.get("params").map_or(Ok(Params::default()), Params::parse).ok()?;
        Self::new(&request.get_as::<String>("method")?, params)
    }

    pub(crate) fn elicitation(params: &Json) -> Option<Self> {
        Self::new(ELICITATION, Params::parse(params).ok()?)
    }

    pub(crate) fn roots() -> Self {
        Self { method: ROOTS, params: Params::default(), is_optional: false }
    }

    /// Offers the user a page that a guest would have opened.
    pub(crate) fn page(guest: &str, address: &str) -> Self {
        let fields = Object::default()
            .with("mode", Json::literal(r#""url""#))
            .with("message", Json::of(&format!("`{guest}` asks you to open this page.")))
            .with("url", Json::of(address));
        Self { method: ELICITATION, params: Params::new(fields), is_optional: true }
    }

    /// A form with nothing to fill in, which the user accepts or declines.
    pub(crate) fn approval(message: &str) -> Self {
        let fields = Object::default()
            .with("message", Json::of(message))
            .with("requestedSchema", Json::literal(r#"{"type":"object","properties":{}}"#));
        Self { method: ELICITATION, params: Params::new(fields), is_optional: false }
    }

    /// As a value of `inputRequests`.
    pub(crate) fn to_json(&self) -> Json {
        let request = Object::default().with("method", Json::of(self.method));
        request.with("params", self.params_for(Revision::MODERN).to_json()).to_json()
    }

    pub(crate) fn is_for_roots(&self) -> bool {
        self.method == ROOTS
    }

    /// As a client of `revision` can read it.
    pub(crate) fn params_for(&self, revision: Revision) -> Params {
        let mut params = self.params.clone();
        if !revision.has_richer_questions() {
            if let Some(schema) = self.small("requestedSchema").and_then(form::simplified) {
                params.fields.set("requestedSchema", schema);
            }
            if let Some(messages) = self.small("messages").and_then(with_one_block_each) {
                params.fields.set("messages", messages);
            }
        }
        // Only the legacy form of an elicitation by URL has an id, and it must.
        if revision.is_modern() {
            params.fields.remove("elicitationId");
        } else if self.is_by_url() && params.fields.get("elicitationId").is_none() {
            params.fields.set("elicitationId", Json::of(&format!("{:x}", rand::random::<u128>())));
        }
        params
    }

    /// What the guest is to be told, given the answer to [`Question::params_for`].
    pub(crate) fn answer_from(&self, revision: Revision, answer: Object) -> Object {
        let schema = self.small("requestedSchema");
        let restore = || form::restored(schema?, &answer.object("content")?);
        match (!revision.has_richer_questions()).then(restore).flatten() {
            Some(content) => answer.with("content", content),
            None => answer,
        }
    }

    /// The error is the one for a client whose `capabilities` do not cover it.
    pub(crate) fn check(&self, capabilities: &Object) -> Result<(), RpcError> {
        let name = self.method.split('/').next().unwrap_or_default();
        let declared = capabilities.object(name);
        let has = |part| declared.as_ref().is_some_and(|it| it.get(part).is_some());
        let part = match self.method {
            ELICITATION if self.is_by_url() => Some("url"),
            // To declare neither mode is to declare forms.
            ELICITATION if has("url") => Some("form"),
            SAMPLING if self.params.fields.get("tools").is_some() => Some("tools"),
            _ => None,
        };
        if part.map_or(declared.is_some(), has) {
            return Ok(());
        }
        let required = json!({ name: part.map_or(json!({}), |part| json!({ part: {} })) });
        let error = RpcError::new(
            code::MISSING_CAPABILITY,
            format!("This needs a client with the capability {required}"),
        );
        Err(error.with_data(Json::of(&json!({ "requiredCapabilities": required }))))
    }

    /// A field, unless it is too large to take apart on the I/O thread.
    fn small(&self, key: &str) -> Option<&Json> {
        self.params.fields.get(key).filter(|field| !field.is_large())
    }

    fn is_by_url(&self) -> bool {
        self.method == ELICITATION
            && self.params.fields.get("mode").is_some_and(|it| it.is(r#""url""#))
    }
}

/// Makes a message of each block, where a message has several.
fn with_one_block_each(messages: &Json) -> Option<Json> {
    let mut split = Vec::new();
    for message in messages.elements().ok()? {
        let message = Object::parse(&message.ok()?).ok()?;
        match message.get("content")?.elements() {
            Ok(blocks) => {
                for block in blocks {
                    split.push(message.clone().with("content", block.ok()?).to_json());
                }
            }
            Err(_) => split.push(message.to_json()),
        }
    }
    Some(Json::array(&split))
}
