//! Mends the slips in a guest's result for which a strict client would reject all of it.

use std::sync::LazyLock;

use memchr::memmem::Finder;

use super::content::edit_elements;
use crate::json::{self, Json, Object, Scratch};

/// The most completions that a result may have.
const MAX_COMPLETIONS: usize = 100;

/// For the result of a tool, a prompt or a read, whose `key` holds its list.
pub(crate) fn result(
    result: &mut Object,
    key: &'static str,
    scratch: &Scratch,
) -> Result<(), json::Error> {
    if let Some(flag) = result.get("isError").filter(|it| !it.is("true") && !it.is("false")) {
        let is_error = !["null", "0", r#""""#, r#""false""#].iter().any(|no| flag.is(no));
        result.set("isError", Json::of(&is_error));
    }
    if result.get("description").is_some_and(|it| it.is("null")) {
        result.remove("description");
    }
    match result.get(key).filter(|list| !list.is("null")) {
        None => result.set(key, Json::literal("[]")),
        Some(list) if !list.is_array() => {
            return Err(json::Error::Expected("its content to be an array"));
        }
        Some(list) if may_have_nulls(list) => {
            if let Some(list) = edit_elements(list, scratch, without_nulls)? {
                result.set(key, list);
            }
        }
        Some(_) => {}
    }
    Ok(())
}

pub(crate) fn completion(result: &mut Object) -> Result<(), json::Error> {
    let mut completion = result.object("completion").unwrap_or_default();
    completion.remove_nulls();
    let values = completion.get("values").cloned().unwrap_or(Json::literal("[]"));
    let mut values = values.elements()?.take(MAX_COMPLETIONS + 1).collect::<Result<Vec<_>, _>>()?;
    if values.len() > MAX_COMPLETIONS {
        values.pop();
        completion.set("hasMore", Json::literal("true"));
    }
    completion.set("values", Json::array(&values));
    result.set("completion", completion.to_json());
    Ok(())
}

/// One of the protocol's objects, if it says `null` for something that it should have left out.
/// Many serializers do. What is inside `_meta`, or any other data of the guest's, is not touched.
pub(super) fn without_nulls(json: &Json) -> Option<Json> {
    // The deepest is a resource, in a block, in a message.
    without_nulls_within(json, 2)
}

fn without_nulls_within(json: &Json, depth: u32) -> Option<Json> {
    let mut object = Object::parse(json).ok()?;
    let mut is_changed = object.remove_nulls();
    for key in ["annotations", "content", "resource"] {
        if let Some(inner) =
            object.get(key).and_then(|it| without_nulls_within(it, depth.checked_sub(1)?))
        {
            object.set(key, inner);
            is_changed = true;
        }
    }
    is_changed.then(|| object.to_json())
}

/// Spares nearly every result from being taken apart.
fn may_have_nulls(list: &Json) -> bool {
    static NULL: LazyLock<Finder<'_>> = LazyLock::new(|| Finder::new("null"));
    matches!(list, Json::Memory(text) if !list.is_large() && NULL.find(text).is_some())
}
