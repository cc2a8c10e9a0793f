//! The smallest useful server: it says what it is told, at any length.

use guest_sdk::{Context, Result, Server, Tool};
use schemars::JsonSchema;
use serde::Deserialize;

/// The reply is held twice, as text and as JSON, and both must fit in the default 256 MiB.
const MAX_BLOB: usize = 64 << 20;

#[derive(Deserialize, JsonSchema)]
struct Echo {
    /// The text to return.
    text: String,
}

#[derive(Deserialize, JsonSchema)]
struct Blob {
    /// How many bytes of text to return.
    #[schemars(range(max = MAX_BLOB))]
    bytes: usize,
}

fn main() -> std::io::Result<()> {
    Server::new("echo", env!("CARGO_PKG_VERSION"))
        .tool(Tool::new("echo", "Returns the text it is given.", |_, _, Echo { text }| Ok(text)))
        .tool(Tool::new("blob", "Returns as much text as is asked for.", blob))
        .run()
}

fn blob(_: &mut (), _: &mut Context<'_>, Blob { bytes }: Blob) -> Result<String> {
    if bytes > MAX_BLOB {
        return Err(format!("`bytes` must be at most {MAX_BLOB}").into());
    }
    let mut text = "abcdefghijklmnopqrstuvwxyz".repeat(bytes.div_ceil(26));
    text.truncate(bytes);
    Ok(text)
}
