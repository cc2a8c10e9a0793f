//! An app that embeds the runner: `cargo xtask tools`, then `cargo run --example embed`.

use std::time::Duration;

use runner::{GuestConfig, Runner};
use serde_json::json;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), runner::Error> {
    let slides = GuestConfig::new("tools/slides.wasm").timeout(Duration::from_secs(30));
    let runner = Runner::builder().guest(slides).no_prefix().start().await?;
    let mut logs = runner.logs();
    tokio::spawn(async move {
        while let Some(line) = logs.next().await {
            eprintln!("{}: {:.80}", line.guest, line.text.escape_debug().to_string());
        }
    });
    for tool in runner.tools().await? {
        println!("tool {}", tool["name"]);
    }
    runner.call("create_presentation", json!({ "title": "Embedded" })).await?;
    runner.call("add_slide", json!({ "presentation": 1, "title": "Hello" })).await?;

    let slide = json!({ "presentation": 1, "slide": 1 });
    drop(runner.call("preview_slide", &slide)); // Dropping a call cancels it.
    let preview = runner.call("preview_slide", &slide).await?;
    assert_eq!(preview["content"][0]["mimeType"], "image/png");
    println!("{}", preview["content"][1]["description"]);
    runner.shut_down().await;
    Ok(())
}
