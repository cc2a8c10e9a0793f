//! From the bytes of a response to text for a model.

use encoding_rs::{Encoding, UTF_8};
use guest_sdk::Result;
use htmd::element_handler::Handlers;
use htmd::{Element, HtmlToMarkdown};
use url::Url;

/// Elements with nothing in them to read.
const SKIPPED: [&str; 8] =
    ["head", "script", "style", "noscript", "template", "svg", "iframe", "nav"];

pub(crate) fn to_text(bytes: &[u8], content_type: &str, url: &Url, raw: bool) -> Result<String> {
    let content_type = content_type.to_lowercase();
    let head = String::from_utf8_lossy(&bytes[..bytes.len().min(1024)]).to_lowercase();
    let is_html =
        content_type.contains("html") || (content_type.is_empty() && head.contains("<html"));
    let encoding = charset(&content_type)
        .or_else(|| charset(&head).filter(|_| is_html).map(Encoding::output_encoding));
    let (text, _, is_damaged) = encoding.unwrap_or(UTF_8).decode(bytes);
    if text.contains('\0') || (is_damaged && !is_html && !content_type.starts_with("text/")) {
        return Err(format!(
            "{url} is {} bytes of binary data ({content_type}), which this tool does not show.",
            bytes.len()
        )
        .into());
    }
    if is_html && !raw { markdown(&text, url) } else { Ok(text.into()) }
}

/// The encoding that a `Content-Type` or a `<meta>` names.
fn charset(text: &str) -> Option<&'static Encoding> {
    let name = text.split_once("charset=")?.1.trim_start_matches(['"', '\'']);
    Encoding::for_label(name.split(['"', '\'', ';', ' ', '>', '/']).next()?.as_bytes())
}

/// Links are made absolute, so that the model can follow them. Embedded data is left out.
fn markdown(html: &str, url: &Url) -> Result<String> {
    let url = url.clone();
    let link = move |handlers: &dyn Handlers, element: &Element<'_>| {
        let attribute = |name: &str| element.node.attr(name).map(|it| it.to_string());
        let (mark, text, target) = match element.tag {
            "img" => ("!", attribute("alt").unwrap_or_default(), attribute("src")),
            _ => (
                "",
                handlers.walk_children_content(element.node, element.context),
                attribute("href"),
            ),
        };
        let target = target
            .and_then(|it| url.join(&it).ok())
            .filter(|it| !matches!(it.scheme(), "data" | "javascript"));
        let words = text.split_whitespace().collect::<Vec<_>>().join(" ");
        let [before, after] = [text.starts_with(' '), text.ends_with(' ')]
            .map(|spaced| if spaced { " " } else { "" });
        Some(match target.filter(|_| !words.is_empty()) {
            Some(target) => format!(
                "{before}{mark}[{words}]({}){after}",
                target.as_str().replace('(', "%28").replace(')', "%29")
            )
            .into(),
            None => text.into(),
        })
    };
    Ok(HtmlToMarkdown::builder()
        .skip_tags(SKIPPED.into())
        .add_handler(vec!["a", "img"], link)
        .build()
        .convert(html)?)
}
