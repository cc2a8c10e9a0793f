//! Just enough HTTP to drive servers that we start on loopback.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

const MODERN: &str = "2026-07-28";

/// A process that listens on a port, and is killed when this is dropped.
pub(crate) struct Server {
    pub child: Child,
    pub port: u16,
}

/// One connection, kept alive.
pub(crate) struct Connection {
    stream: BufReader<TcpStream>,
    /// Further lines for each request's head.
    pub headers: String,
    /// The head of the last response, in lower case.
    pub head: String,
    last_request: String,
}

pub(crate) fn free_port() -> Result<u16> {
    Ok(TcpListener::bind("127.0.0.1:0")?.local_addr()?.port())
}

impl Server {
    /// Starts `command`, and waits until `port` takes connections.
    pub(crate) fn start(command: &mut Command, port: u16) -> Result<Self> {
        let child = command.stdin(Stdio::null()).spawn();
        let mut server = Self {
            child: child.with_context(|| format!("cannot start {:?}", command.get_program()))?,
            port,
        };
        server.until(|| Ok(TcpStream::connect(("127.0.0.1", port)).is_ok()))?;
        Ok(server)
    }

    /// `serve` is `runner serve` with its arguments. This waits until it is ready.
    pub(crate) fn runner(serve: &mut Command) -> Result<Self> {
        let port = free_port()?;
        let mut server = Self::start(serve.arg("--http").arg(port.to_string()), port)?;
        server.until(|| Ok(Connection::open(port)?.get("/readyz")? == "ready\n"))?;
        Ok(server)
    }

    pub(crate) fn url(&self) -> String {
        format!("http://127.0.0.1:{}/mcp", self.port)
    }

    fn until(&mut self, is_met: impl Fn() -> Result<bool>) -> Result<()> {
        let began = Instant::now();
        while !is_met()? {
            ensure!(self.child.try_wait()?.is_none(), "the server exited as it started");
            ensure!(began.elapsed() < Duration::from_secs(600), "the server never became ready");
            std::thread::sleep(Duration::from_millis(10));
        }
        Ok(())
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

impl Connection {
    pub(crate) fn open(port: u16) -> Result<Self> {
        let stream = TcpStream::connect(("127.0.0.1", port))?;
        stream.set_nodelay(true)?;
        stream.set_read_timeout(Some(Duration::from_secs(120)))?;
        Ok(Self {
            stream: BufReader::new(stream),
            headers: "host: localhost\r\n".into(),
            head: String::new(),
            last_request: String::new(),
        })
    }

    pub(crate) fn get(&mut self, path: &str) -> Result<String> {
        self.stream
            .get_mut()
            .write_all(format!("GET {path} HTTP/1.1\r\n{}\r\n", self.headers).as_bytes())?;
        self.body()
    }

    /// Sends a modern call. [`Connection::receive`] gets its answer.
    pub(crate) fn begin_call(&mut self, id: u64, tool: &str, arguments: Value) -> Result<()> {
        let meta = json!({ "io.modelcontextprotocol/protocolVersion": MODERN, "io.modelcontextprotocol/clientCapabilities": {} });
        let params = json!({ "name": tool, "arguments": arguments, "_meta": meta });
        let headers = format!(
            "mcp-protocol-version: {MODERN}\r\nmcp-method: tools/call\r\nmcp-name: {tool}\r\n"
        );
        self.post(
            &headers,
            &json!({ "jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params }),
        )
    }

    /// The first block of a modern call that succeeded.
    pub(crate) fn call(&mut self, tool: &str, arguments: Value) -> Result<Value> {
        self.begin_call(1, tool, arguments)?;
        let mut response = self.receive()?;
        ensure!(
            response["id"] == 1
                && response["result"]["isError"] != true
                && response["error"].is_null(),
            "{response}"
        );
        Ok(response["result"]["content"][0].take())
    }

    pub(crate) fn post(&mut self, headers: &str, message: &Value) -> Result<()> {
        const TYPES: &str =
            "content-type: application/json\r\naccept: application/json, text/event-stream\r\n";
        let body = message.to_string();
        self.last_request = format!(
            "POST /mcp HTTP/1.1\r\n{}{TYPES}{headers}content-length: {}\r\n\r\n{body}",
            self.headers,
            body.len()
        );
        self.repeat()
    }

    /// Sends the last `POST` again.
    pub(crate) fn repeat(&mut self) -> Result<()> {
        Ok(self.stream.get_mut().write_all(self.last_request.as_bytes())?)
    }

    /// The body of the response, or the last of its events.
    pub(crate) fn receive(&mut self) -> Result<Value> {
        let body = self.body()?;
        let last = body.lines().rev().find_map(|line| line.strip_prefix("data: ")).unwrap_or(&body);
        last.parse().with_context(|| format!("{}{body}", self.head))
    }

    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        self.head.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
    }

    pub(crate) fn body(&mut self) -> Result<String> {
        self.head.clear();
        while self.stream.read_line(&mut self.head)? > 2 {}
        ensure!(!self.head.is_empty(), "the server closed the connection");
        self.head.make_ascii_lowercase();
        let mut body = Vec::new();
        if let Some(len) = self.header("content-length").map(str::parse).transpose()? {
            self.stream.by_ref().take(len).read_to_end(&mut body)?;
            return Ok(String::from_utf8(body)?);
        }
        loop {
            let mut line = String::new();
            self.stream.read_line(&mut line)?;
            let len = u64::from_str_radix(line.trim(), 16)?;
            self.stream.by_ref().take(len).read_to_end(&mut body)?;
            self.stream.read_line(&mut line)?;
            if len == 0 {
                return Ok(String::from_utf8(body)?);
            }
        }
    }
}
