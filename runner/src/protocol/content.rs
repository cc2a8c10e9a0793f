//! Tool results, and how to say them to a client whose revision lacks some of their parts.

use std::io::Write;

use super::{Answer, Revision};
use crate::json::{self, Builder, Json, Object, Scratch, Spool};

/// A block of text.
pub(crate) fn text(text: &str) -> Json {
    Builder::default().raw(r#"{"type":"text","text":"#).value(&Json::of(text)).raw("}").finish()
}

/// A result that tells the model the call failed, and why.
pub(crate) fn tool_error(message: &str) -> Object {
    let content = Json::array([&text(message)]);
    Object::default().with("content", content).with("isError", Json::literal("true"))
}

/// The first text of a result, or the message of an error, unless it is too large to open here.
pub(crate) fn first_text(answer: &Answer) -> String {
    let text = match answer {
        Ok(result) if !result.is_large() => {
            let first = result.get("content").and_then(|all| all.elements().ok()?.next()?.ok());
            first.and_then(|block| Object::parse(&block).ok()?.string("text"))
        }
        Err(error) if !error.object().is_large() => error.object().string("message"),
        _ => None,
    };
    text.unwrap_or_default()
}

/// Adds `note` to an answer that is a failure, unless it is too large to open here.
pub(crate) fn annotate_failure(answer: Answer, note: &str) -> Answer {
    let mut result = answer.map_err(|error| error.with_note(note))?;
    if result.get_as("isError") == Some(true) && !result.is_large() {
        let blocks = result
            .get("content")
            .and_then(|it| it.elements().ok()?.collect::<Result<Vec<_>, _>>().ok());
        result.set("content", Json::array(blocks.unwrap_or_default().iter().chain([&text(note)])));
    }
    Ok(result)
}

/// Adds `note` to an error or to any result of a tool, unless that is too large to open here.
pub(crate) fn annotate(answer: Answer, note: &str) -> Answer {
    append(answer.map_err(|error| error.with_note(note)), &[text(note)])
}

/// Adds blocks to a tool's result. Any other answer stays as it is, and so does one that is in a file.
pub(crate) fn append(answer: Answer, blocks: &[Json]) -> Answer {
    let mut result = answer?;
    if !result.is_large()
        && let Some(content) = result.get("content")
        && let Some(content) =
            content.elements().ok().and_then(|all| all.collect::<Result<Vec<_>, _>>().ok())
    {
        result.set("content", Json::array(content.iter().chain(blocks)));
    }
    Ok(result)
}

/// Rewrites whatever in a tool's result `revision` has no word for. Nothing is lost.
pub(crate) fn downgrade(
    result: &mut Object,
    revision: Revision,
    scratch: &Scratch,
) -> Result<(), json::Error> {
    let content = result.get("content").cloned().unwrap_or(Json::literal("[]"));
    let unsayable = match result.get("structuredContent") {
        Some(data) if !revision.is_modern() && !data.is_object() => {
            result.remove("structuredContent")
        }
        Some(data) if !revision.has_structured_content() => Some(data.clone()),
        _ => None,
    };
    let unsayable = unsayable.filter(|data| !data.is("null"));
    if unsayable.is_none() && revision.has_resource_links() {
        return Ok(());
    }

    let mut out = Spool::new(Some(scratch.clone()));
    let (mut separator, mut has_text) = ("", false);
    out.write_all(b"[")?;
    for block in content.elements()? {
        let block = block?;
        let fields = Object::parse(&block)?;
        has_text |= kind(&fields) == "text";
        out.write_all(std::mem::replace(&mut separator, ",").as_bytes())?;
        if block.is_large() && kind(&fields) == "resource_link" && !revision.has_resource_links() {
            write_as_text(&block, &mut out)?;
        } else {
            downgrade_block(&fields, revision).unwrap_or(block).write_to(&mut out)?;
        }
    }
    // A tool that sends text as well is asked by the specification to repeat its data there.
    if let Some(data) = unsayable.filter(|_| !has_text) {
        out.write_all(separator.as_bytes())?;
        write_as_text(&data, &mut out)?;
    }
    out.write_all(b"]")?;
    result.set("content", out.finish()?);
    Ok(())
}

/// Likewise for the messages of a prompt.
pub(crate) fn downgrade_prompt(
    result: &mut Object,
    revision: Revision,
    scratch: &Scratch,
) -> Result<(), json::Error> {
    let Some(messages) = result.get("messages").filter(|_| !revision.has_resource_links()).cloned()
    else {
        return Ok(());
    };
    let downgrade = |message: &Json| {
        let message = Object::parse(message).ok()?;
        let block = downgrade_block(&message.object("content")?, revision)?;
        Some(message.with("content", block).to_json())
    };
    if let Some(messages) = edit_elements(&messages, scratch, downgrade)? {
        result.set("messages", messages);
    }
    Ok(())
}

/// The array with each element replaced for which `edit` has another; `None` if there is none.
/// `edit` may be given an element twice.
pub(crate) fn edit_elements(
    array: &Json,
    scratch: &Scratch,
    edit: impl Fn(&Json) -> Option<Json>,
) -> Result<Option<Json>, json::Error> {
    if array.elements()?.map_while(Result::ok).all(|element| edit(&element).is_none()) {
        return Ok(None);
    }
    let (mut out, mut separator) = (Spool::new(Some(scratch.clone())), "");
    out.write_all(b"[")?;
    for element in array.elements()? {
        let element = element?;
        out.write_all(std::mem::replace(&mut separator, ",").as_bytes())?;
        edit(&element).unwrap_or(element).write_to(&mut out)?;
    }
    out.write_all(b"]")?;
    Ok(Some(out.finish()?))
}

/// A block, a prompt's message or a resource's contents, if `address` has another URI for it.
pub(crate) fn readdressed(json: &Json, address: &impl Fn(&str) -> Option<String>) -> Option<Json> {
    let with_other_uri = |object: Object| {
        let other = address(&object.string("uri")?)?;
        Some(object.with("uri", Json::of(&other)).to_json())
    };
    let in_block = |block: Object| match block.object("resource") {
        Some(resource) => Some(block.with("resource", with_other_uri(resource)?).to_json()),
        None => with_other_uri(block),
    };
    let object = Object::parse(json).ok()?;
    match object.object("content") {
        Some(block) => Some(object.with("content", in_block(block)?).to_json()),
        None => in_block(object),
    }
}

/// A block's `type`.
pub(crate) fn kind(block: &Object) -> String {
    block.get_as("type").unwrap_or_default()
}

/// The block to send instead, if `revision` lacks this kind.
pub(crate) fn downgrade_block(block: &Object, revision: Revision) -> Option<Json> {
    let without = |keys: &[&str]| {
        let mut rest = block.clone();
        rest.remove_all(keys);
        rest
    };
    let downgraded = match kind(block).as_str() {
        "audio" if !revision.has_audio() => {
            let mut resource = Object::default().with("uri", Json::literal(r#""runner://audio""#));
            resource.set("mimeType", block.get("mimeType")?.clone());
            resource.set("blob", block.get("data")?.clone());
            without(&["mimeType", "data"])
                .with("type", Json::literal(r#""resource""#))
                .with("resource", resource.to_json())
        }
        "resource_link" if !revision.has_resource_links() => {
            without(&["uri", "name", "mimeType", "size", "description"])
                .with("type", Json::literal(r#""text""#))
                .with("text", Json::of(&describe_link(block)))
        }
        _ => return None,
    };
    Some(downgraded.to_json())
}

/// Says in words what a `resource_link` block says.
pub(crate) fn describe_link(link: &Object) -> String {
    let field = |key| link.get_as::<String>(key);
    let size = link.get_as::<u64>("size").map(|size| format!("{size} bytes"));
    let facts: Vec<_> = [field("name"), field("mimeType"), size].into_iter().flatten().collect();
    let line = format!("Resource {} ({})", field("uri").unwrap_or_default(), facts.join(", "));
    match field("description") {
        Some(description) => format!("{line}\n{description}"),
        None => line,
    }
}

/// Writes a block whose text is `json`.
fn write_as_text(json: &Json, out: &mut impl Write) -> std::io::Result<()> {
    out.write_all(br#"{"type":"text","text":""#)?;
    json.write_to(&mut Quoted(&mut *out))?;
    out.write_all(br#""}"#)
}

/// Escapes JSON text for the inside of a string.
struct Quoted<W>(W);

impl<W: Write> Write for Quoted<W> {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        let escaped: &[u8] = match (memchr::memchr3(b'"', b'\\', b'\t', bytes), bytes) {
            (Some(0), [b'\t', ..]) => b" ",
            (Some(0), [byte, ..]) => &[b'\\', *byte],
            (plain, _) => return self.0.write(&bytes[..plain.unwrap_or(bytes.len())]),
        };
        self.0.write_all(escaped).map(|()| 1)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        self.0.flush()
    }
}
