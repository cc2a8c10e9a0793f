//! The elements of a result's list, which each method wraps round a block in its own way.

use crate::gateway::Method;
use crate::json::{Json, Object};
use crate::protocol::{Revision, content};
use crate::store::artifact::Artifact;

/// Takes apart and makes the elements of one result.
#[derive(Clone, Copy)]
pub(super) struct Elements<'a> {
    pub method: &'a Method,
    pub revision: Revision,
}

impl Elements<'_> {
    /// What else an element holds, and the element as a block of content.
    pub(super) fn unwrap(&self, element: &Json) -> (Object, Json) {
        match self.method {
            Method::Prompt(_) => {
                let mut message = Object::parse(element).unwrap_or_default();
                let block = message.remove("content").unwrap_or(element.clone());
                (message, block)
            }
            Method::Resource(_) => {
                let block = Object::default().with("type", Json::literal(r#""resource""#));
                (Object::default(), block.with("resource", element.clone()).to_json())
            }
            _ => (Object::default(), element.clone()),
        }
    }

    /// Undoes [`Elements::unwrap`].
    pub(super) fn wrap(&self, holder: &Object, block: Json) -> Json {
        match self.method {
            Method::Prompt(_) => {
                let role = holder.get("role").cloned().unwrap_or(Json::literal(r#""user""#));
                holder.clone().with("role", role).with("content", block).to_json()
            }
            Method::Resource(_) => {
                let contents = Object::parse(&block).unwrap_or_default().remove("resource");
                contents.unwrap_or(block)
            }
            _ => block,
        }
    }

    /// The element that links to `artifact`, and also says `rest`. A resource's contents cannot be
    /// a link, so they describe one.
    pub(super) fn link(
        &self,
        holder: &Object,
        rest: &Object,
        artifact: &Artifact,
        description: &str,
    ) -> Json {
        let mut link = rest
            .clone()
            .with("type", Json::literal(r#""resource_link""#))
            .with("uri", Json::of(&artifact.id.uri()))
            .with("name", Json::of(&artifact.about.name))
            .with("mimeType", Json::of(&artifact.about.media_type))
            .with("size", Json::of(&artifact.size))
            .with("description", Json::of(description));
        if !matches!(self.method, Method::Resource(_)) {
            let block = content::downgrade_block(&link, self.revision);
            return self.wrap(holder, block.unwrap_or_else(|| link.to_json()));
        }
        let text = content::describe_link(&link);
        link.remove("description");
        Object::default()
            .with("uri", Json::of(&self.method.label()))
            .with("mimeType", Json::literal(r#""text/plain""#))
            .with("text", Json::of(&text))
            .with("_meta", Object::default().with("runner/link", link.to_json()).to_json())
            .to_json()
    }
}
