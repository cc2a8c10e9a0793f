//! The official Rust client, against the server that the arguments start.

use anyhow::{Context, Result, ensure};
use rmcp::model::{CallToolRequestParams, ProtocolVersion};
use rmcp::service::{ClientLifecycleMode, ClientServiceExt};
use rmcp::transport::TokioChildProcess;
use serde_json::json;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let modern =
        ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::V_2026_07_28] };
    for (era, lifecycle) in [("legacy", ClientLifecycleMode::Initialize), ("modern", modern)] {
        let mut server =
            tokio::process::Command::new(std::env::args().nth(1).context("no server")?);
        server.args(std::env::args().skip(2));
        let client = ().serve_with_lifecycle(TokioChildProcess::new(server)?, lifecycle).await?;
        ensure!(client.list_all_tools().await?.iter().any(|tool| tool.name == "echo__echo"));
        for (tool, arguments, expected) in [
            ("echo__echo", json!({ "text": "héllo" }), "héllo"),
            ("rmcp__add", json!({ "a": 2, "b": 3 }), "5"),
            ("go__sleep", json!({ "ms": 50 }), "slept"),
        ] {
            let request =
                CallToolRequestParams::new(tool).with_arguments(serde_json::from_value(arguments)?);
            let result = client.call_tool(request).await?;
            ensure!(
                result.content[0].as_text().is_some_and(|it| it.text == expected),
                "{result:?}"
            );
        }
        client.cancel().await?;
        println!("ok: Rust SDK, {era}");
    }
    Ok(())
}
