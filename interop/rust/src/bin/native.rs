//! The benchmark's two tools on the official Rust SDK: on stdio, or given a port, on HTTP.

use std::sync::Arc;

use anyhow::Result;
use axum::serve::ListenerExt;
use rmcp::handler::server::router::tool::ToolRouter;
use rmcp::handler::server::wrapper::Parameters;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use rmcp::{ServerHandler, ServiceExt, schemars, tool, tool_handler, tool_router};

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Echo {
    text: String,
}

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Blob {
    bytes: usize,
}

/// The router is built once, not for each request.
#[derive(Clone)]
struct Tools(Arc<ToolRouter<Self>>);

#[tool_router]
impl Tools {
    #[tool(description = "Returns the text it is given.")]
    fn echo(&self, Parameters(Echo { text }): Parameters<Echo>) -> String {
        text
    }

    #[tool(description = "Returns as much text as is asked for.")]
    fn blob(&self, Parameters(Blob { bytes }): Parameters<Blob>) -> String {
        let mut text = "abcdefghijklmnopqrstuvwxyz".repeat(bytes.div_ceil(26));
        text.truncate(bytes);
        text
    }
}

#[tool_handler(router = self.0)]
impl ServerHandler for Tools {}

#[tokio::main]
async fn main() -> Result<()> {
    let tools = Tools(Tools::tool_router().into());
    let Some(port) = std::env::args().nth(1) else {
        return Ok(tools.serve(rmcp::transport::stdio()).await?.waiting().await.map(drop)?);
    };
    let config = StreamableHttpServerConfig::default().with_json_response(true);
    let service = StreamableHttpService::new(
        move || Ok(tools.clone()),
        Arc::new(LocalSessionManager::default()),
        config,
    );
    let listener = tokio::net::TcpListener::bind(format!("127.0.0.1:{port}"))
        .await?
        .tap_io(|stream| drop(stream.set_nodelay(true)));
    Ok(axum::serve(listener, axum::Router::new().nest_service("/mcp", service)).await?)
}
