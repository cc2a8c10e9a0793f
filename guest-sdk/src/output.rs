//! From what a tool returns to its result, and to its output schema.

use std::any::{Any, TypeId};

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use crate::content::write_text;
use crate::json::Text;
use crate::{Content, Result, schema};

/// Whatever a tool can return. `Marker` is inferred.
///
/// | Type | Result |
/// |---|---|
/// | `String`, `&'static str` | Text |
/// | [`Content`], `Vec<Content>` | Those blocks |
/// | `()` | Nothing |
/// | A struct or map that is `Serialize` and `JsonSchema` | Structured content, with an output schema, and the same as text |
/// | Any other such type | Likewise, as the member `result` |
#[diagnostic::on_unimplemented(
    message = "a tool cannot return `{Self}`",
    note = "return a String, Content, or a type that derives Serialize and JsonSchema"
)]
pub trait Output<Marker> {
    /// The output schema, and whether the value is wrapped to make it an object.
    #[doc(hidden)]
    fn schema() -> Option<(Value, bool)> {
        None
    }

    #[doc(hidden)]
    fn write(&self, is_wrapped: bool, revision: &str, out: &mut Text) -> Result<()>;
}

/// A marker that is inferred, never named.
pub enum Data {}

#[derive(JsonSchema)]
struct Wrapped<T> {
    #[expect(dead_code, reason = "only its schema is used")]
    result: T,
}

impl Output<Content> for Content {
    fn write(&self, _: bool, revision: &str, out: &mut Text) -> Result<()> {
        out.raw(r#""content":"#).list([self], |block, out| Content::write(block, revision, out));
        Ok(())
    }
}

impl Output<Content> for Vec<Content> {
    fn write(&self, _: bool, revision: &str, out: &mut Text) -> Result<()> {
        out.raw(r#""content":"#).list(self, |block, out| Content::write(block, revision, out));
        Ok(())
    }
}

// The tests of type are settled when compiling, so a tool that returns text carries no more code.
impl<T: Serialize + JsonSchema + 'static> Output<Data> for T {
    fn schema() -> Option<(Value, bool)> {
        let kind = TypeId::of::<T>();
        if kind == TypeId::of::<String>()
            || kind == TypeId::of::<&str>()
            || kind == TypeId::of::<()>()
        {
            return None;
        }
        Some(match schema::of_output::<T>() {
            schema if schema["type"] == "object" => (schema, false),
            _ => (schema::of_output::<Wrapped<T>>(), true),
        })
    }

    fn write(&self, is_wrapped: bool, _: &str, out: &mut Text) -> Result<()> {
        let any: &dyn Any = self;
        if let Some(text) = any.downcast_ref().map(String::as_str).or(any.downcast_ref().copied()) {
            out.raw(r#""content":"#).list([text], write_text);
        } else if any.is::<()>() {
            out.raw(r#""content":[]"#);
        } else {
            let json = serde_json::to_string(self)?;
            let (open, close) = if is_wrapped { (r#"{"result":"#, "}") } else { ("", "") };
            out.raw(r#""content":"#).list([&*json], write_text);
            out.raw(r#","structuredContent":"#).raw(open).raw(&json).raw(close);
        }
        Ok(())
    }
}
