//! A server on the official Rust SDK. tokio has no stdio on WASI, so it brings its own.

use std::io::Write;
use std::time::Duration;

use anyhow::Result;
use rmcp::handler::server::wrapper::Parameters;
use rmcp::{ServiceExt, schemars, tool, tool_router};
use tokio::io::{AsyncReadExt, AsyncWriteExt, DuplexStream};

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Add {
    a: i32,
    b: i32,
}

#[derive(Clone)]
struct Calculator;

#[tool_router(server_handler)]
impl Calculator {
    #[tool(description = "Adds two numbers.")]
    fn add(&self, Parameters(Add { a, b }): Parameters<Add>) -> String {
        (a + b).to_string()
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let ((input, to_server), (output, from_server)) =
        (tokio::io::duplex(1 << 16), tokio::io::duplex(1 << 16));
    tokio::spawn(copy_stdin(to_server));
    tokio::spawn(copy_stdout(from_server));
    Calculator.serve((input, output)).await?.waiting().await?;
    Ok(())
}

async fn copy_stdin(mut server: DuplexStream) -> Result<()> {
    let stdin = wasip2::cli::stdin::get_stdin();
    while let Ok(bytes) = stdin.read(1 << 16) {
        if bytes.is_empty() {
            tokio::time::sleep(Duration::from_millis(2)).await;
        }
        server.write_all(&bytes).await?;
    }
    Ok(())
}

async fn copy_stdout(mut server: DuplexStream) -> Result<()> {
    let mut bytes = Vec::new();
    while server.read_buf(&mut bytes).await? > 0 {
        std::io::stdout().write_all(&std::mem::take(&mut bytes))?;
    }
    Ok(())
}
