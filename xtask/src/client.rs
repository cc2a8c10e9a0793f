//! Just enough of an MCP client to drive the real binary.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

/// A server process, which is told to exit when this is dropped.
pub(crate) struct Client {
    server: Child,
    replies: BufReader<ChildStdout>,
    last_id: u64,
}

impl Client {
    pub(crate) fn connect(command: &mut Command) -> Result<Self> {
        let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let replies = BufReader::with_capacity(1 << 16, server.stdout.take().context("no stdout")?);
        let mut client = Self { server, replies, last_id: 0 };
        let about = json!({ "name": "xtask", "version": "0" });
        client.request(
            "initialize",
            json!({ "protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": about }),
        )?;
        client.write(&json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }))?;
        Ok(client)
    }

    pub(crate) fn request(&mut self, method: &str, params: Value) -> Result<Value> {
        let id = self.send(method, params)?;
        let (answered, result) = self.receive()?;
        ensure!(answered == id, "request {answered} was answered in place of {id}");
        Ok(result)
    }

    /// Returns the content of a call that succeeded.
    pub(crate) fn call(&mut self, tool: &str, arguments: Value) -> Result<Value> {
        Ok(self.request("tools/call", json!({ "name": tool, "arguments": arguments }))?["content"]
            .take())
    }

    /// Returns the request's id.
    pub(crate) fn send(&mut self, method: &str, params: Value) -> Result<u64> {
        self.last_id += 1;
        self.write(
            &json!({ "jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params }),
        )?;
        Ok(self.last_id)
    }

    /// The next result and its id. An error of either kind is an error.
    pub(crate) fn receive(&mut self) -> Result<(u64, Value)> {
        loop {
            let mut message = self.message()?;
            if let Some(id) = message["id"].as_u64() {
                ensure!(
                    message["result"].is_object() && message["result"]["isError"] != true,
                    "request failed: {message}"
                );
                return Ok((id, message["result"].take()));
            }
        }
    }

    pub(crate) fn message(&mut self) -> Result<Value> {
        let mut line = String::new();
        ensure!(self.replies.read_line(&mut line)? > 0, "the server closed its output");
        Ok(serde_json::from_str(&line)?)
    }

    pub(crate) fn write(&mut self, message: &Value) -> Result<()> {
        Ok(self
            .server
            .stdin
            .as_mut()
            .context("no stdin")?
            .write_all(format!("{message}\n").as_bytes())?)
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        // Waiting closes its stdin first.
        let _ = self.server.wait();
    }
}
