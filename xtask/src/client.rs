//! Just enough of an MCP client to drive the real binary.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

/// A server process, which is told to exit when this is dropped.
pub(crate) struct Client {
    pub server: Child,
    replies: BufReader<ChildStdout>,
    last_id: u64,
    line: String,
}

impl Client {
    pub(crate) fn connect(command: &mut Command) -> Result<Self> {
        let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let replies = BufReader::with_capacity(1 << 16, server.stdout.take().context("no stdout")?);
        let mut client = Self { server, replies, last_id: 0, line: String::new() };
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

    /// Like [`Client::call`], timed from the write of the request to the read of the reply's last byte.
    pub(crate) fn timed_call(&mut self, tool: &str, arguments: Value) -> Result<(Duration, Value)> {
        self.last_id += 1;
        let params = json!({ "name": tool, "arguments": arguments });
        let request = json!({ "jsonrpc": "2.0", "id": self.last_id, "method": "tools/call", "params": params });
        let (request, began) = (format!("{request}\n"), Instant::now());
        self.write_line(&request)?;
        let (took, mut reply) = loop {
            self.read_line()?;
            let (took, message) = (began.elapsed(), self.line.parse::<Value>()?);
            if message["method"].is_null() {
                break (took, message);
            }
        };
        ensure!(
            reply["id"] == self.last_id
                && reply["result"]["content"].is_array()
                && reply["result"]["isError"] != true,
            "{reply}"
        );
        Ok((took, reply["result"]["content"][0].take()))
    }

    pub(crate) fn cancel(&mut self, id: u64) -> Result<()> {
        self.write(&json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": { "requestId": id } }))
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
        self.read_line()?;
        Ok(self.line.parse()?)
    }

    fn write(&mut self, message: &Value) -> Result<()> {
        self.write_line(&format!("{message}\n"))
    }

    fn write_line(&mut self, line: &str) -> Result<()> {
        Ok(self.server.stdin.as_mut().context("no stdin")?.write_all(line.as_bytes())?)
    }

    fn read_line(&mut self) -> Result<()> {
        self.line.clear();
        ensure!(self.replies.read_line(&mut self.line)? > 0, "the server closed its output");
        Ok(())
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        // Waiting closes its stdin first.
        let _ = self.server.wait();
    }
}
