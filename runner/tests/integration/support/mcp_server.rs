//! A remote MCP server on loopback, which a test can have misbehave.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::Command;
use std::sync::{Arc, LazyLock, Mutex};

use super::{Setup, Value, accept_all, closed_address, json, response, runtime_flags};

const MAX_BODY: u64 = 1 << 20;

/// The guest for remote servers has been built and compiled.
static BUILT: LazyLock<()> = LazyLock::new(|| {
    let mut inspect = Command::new(env!("CARGO_BIN_EXE_runner"));
    inspect.arg("inspect").arg(format!("http://{}", closed_address())).args(runtime_flags());
    let ran = inspect.output().unwrap();
    assert!(ran.status.success(), "{}", String::from_utf8_lossy(&ran.stderr));
});

/// Left to itself it speaks 2025-11-25 with no session, and its one tool, `echo`, returns its `text`.
pub(crate) struct McpServer {
    pub port: u16,
    seen: Arc<Mutex<Vec<String>>>,
}

/// A request that waits for its response. Each has a connection of its own.
pub(crate) struct Asked {
    /// Such as `POST /mcp`.
    pub line: String,
    headers: HashMap<String, String>,
    pub body: String,
    /// Its body, or `null`.
    pub message: Value,
    pub stream: TcpStream,
}

impl Setup {
    /// With the guest for remote servers built and compiled. Its data is in `data`.
    pub(crate) fn for_remote_servers() -> Self {
        LazyLock::force(&BUILT);
        Self::node()
    }

    /// Serving that address with no prefix.
    pub(crate) fn reaching(url: &str, flags: &str) -> Self {
        Self::for_remote_servers().serving(&[url]).flags(&format!("--no-prefix {flags}"))
    }
}

impl McpServer {
    pub(crate) fn start(answer: impl Fn(Asked) + Send + Sync + 'static) -> Self {
        let seen = Arc::<Mutex<Vec<String>>>::default();
        let notes = seen.clone();
        let port = accept_all(move |stream| {
            if let Ok(asked) = Asked::read(stream) {
                notes.lock().unwrap().push(format!("{} {}", asked.line, asked.method()));
                answer(asked);
            }
        });
        Self { port, seen }
    }

    pub(crate) fn url(&self) -> String {
        format!("http://127.0.0.1:{}/mcp", self.port)
    }

    /// How many requests have had this in their line or their method.
    pub(crate) fn count(&self, part: &str) -> usize {
        self.seen.lock().unwrap().iter().filter(|request| request.contains(part)).count()
    }
}

impl Asked {
    fn read(stream: TcpStream) -> io::Result<Self> {
        let mut reader = BufReader::new(&stream);
        let lines = reader.by_ref().lines().map_while(Result::ok);
        let mut head = lines.take_while(|line| !line.is_empty());
        let line = head.next().ok_or(io::ErrorKind::UnexpectedEof)?.replace(" HTTP/1.1", "");
        let split = |line: String| line.split_once(": ").map(|(a, b)| (a.to_lowercase(), b.into()));
        let headers: HashMap<String, String> = head.filter_map(split).collect();
        let length = headers.get("content-length").map_or(0, |length| length.parse().unwrap());
        if length > MAX_BODY {
            (&stream).write_all(&response("413 Content Too Large", &[], ""))?;
            io::copy(&mut reader, &mut io::sink())?;
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        let body = io::read_to_string(reader.take(length))?;
        Ok(Self { line, headers, message: body.parse().unwrap_or_default(), body, stream })
    }

    pub(crate) fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", String::as_str)
    }

    pub(crate) fn method(&self) -> &str {
        self.message["method"].as_str().unwrap_or_default()
    }

    /// The `text` of a call.
    pub(crate) fn text(&self) -> &str {
        self.message["params"]["arguments"]["text"].as_str().unwrap_or_default()
    }

    pub(crate) fn reply(mut self, status: &str, headers: &[&str], body: &str) {
        let _ = self.stream.write_all(&response(status, headers, body));
    }

    pub(crate) fn reply_json(self, status: &str, body: &Value) {
        self.reply(status, &["Content-Type: application/json"], &body.to_string());
    }

    pub(crate) fn begin_events(&mut self) {
        let head =
            "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nConnection: close\r\n\r\n";
        self.stream.write_all(head.as_bytes()).unwrap();
    }

    /// Returns once the other end has closed the connection.
    pub(crate) fn stall(mut self) {
        let _ = self.stream.read(&mut [0]);
    }

    /// `None` unless it is a request.
    pub(crate) fn usual_answer(&self) -> Option<Value> {
        let id = self.message.get("id").filter(|_| !self.method().is_empty())?;
        let result = match self.method() {
            "initialize" => json!({
                "protocolVersion": "2025-11-25",
                "capabilities": { "tools": { "listChanged": true } },
                "serverInfo": { "name": "mock", "version": "1" },
            }),
            "tools/list" => json!({
                "tools": [{ "name": "echo", "description": "Echoes.", "inputSchema": { "type": "object" } }],
            }),
            "tools/call" => json!({ "content": [{ "type": "text", "text": self.text() }] }),
            "ping" => json!({}),
            _ => {
                let error = json!({ "code": -32601, "message": "Method not found" });
                return Some(json!({ "jsonrpc": "2.0", "id": id, "error": error }));
            }
        };
        Some(json!({ "jsonrpc": "2.0", "id": id, "result": result }))
    }

    pub(crate) fn reply_as_usual(self) {
        match self.usual_answer() {
            Some(answer) => self.reply_json("200 OK", &answer),
            None if self.line.starts_with("POST") => self.reply("202 Accepted", &[], ""),
            None => self.reply("405 Method Not Allowed", &[], ""),
        }
    }
}
