//! A runner serving HTTP on loopback, and a client that can misbehave.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;

use serde_json::{Value, json};

use super::client::PATIENCE;
use super::{Client, MODERN, Setup};

pub(crate) struct Remote {
    /// For its log and its exit.
    pub process: Client,
    pub address: String,
}

/// A request that has yet to be sent.
#[derive(Clone)]
pub(crate) struct Request {
    line: String,
    headers: Vec<(String, String)>,
    pub body: Value,
}

/// A response whose head has been read. Dropping it closes the connection.
pub(crate) struct Response {
    pub status: u16,
    head: String,
    body: BufReader<TcpStream>,
}

/// A modern request with the headers that it must have, from a client that can be asked anything.
pub(crate) fn modern(method: &str, mut params: Value) -> Request {
    params["_meta"]["io.modelcontextprotocol/protocolVersion"] = json!(MODERN);
    params["_meta"]["io.modelcontextprotocol/clientCapabilities"] =
        json!({ "elicitation": {}, "sampling": {}, "roots": {} });
    let name = params["name"].as_str().or(params["uri"].as_str()).unwrap_or_default().to_owned();
    let request =
        Request::post(json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params }));
    request
        .header("mcp-protocol-version", MODERN)
        .header("mcp-method", method)
        .header("mcp-name", &name)
}

impl Remote {
    pub(crate) fn start(setup: Setup) -> Self {
        let mut remote = Self::beside(&setup);
        remote.process.setup = Some(setup);
        remote
    }

    pub(crate) fn beside(setup: &Setup) -> Self {
        let mut process = Client::new(setup.serve_command(&["--http", "0"]).spawn().unwrap());
        // An issuer's address may come earlier in the log.
        let before = "listening on http://";
        let log = process.wait_for_log(before).split_once(before).unwrap().1;
        Self { address: log.split_once("/mcp").unwrap().0.into(), process }
    }

    pub(crate) fn get(&self, path: &str) -> Response {
        self.send(Request::bare("GET", path))
    }

    /// Sends the request, and reads nothing yet. HTTP/1.0 spares us chunked responses.
    pub(crate) fn begin(&self, request: Request) -> TcpStream {
        let body =
            if request.body.is_null() { String::new() } else { format!("{:#}", request.body) };
        let request = match request.headers.iter().any(|(name, _)| name == "host") {
            true => request,
            false => request.header("host", &self.address),
        };
        let headers: String =
            request.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        let mut stream = TcpStream::connect(&self.address).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        let head =
            format!("{} HTTP/1.0\r\n{headers}content-length: {}\r\n\r\n", request.line, body.len());
        stream.write_all((head + &body).as_bytes()).unwrap();
        stream
    }

    pub(crate) fn send(&self, request: Request) -> Response {
        Response::read(self.begin(request))
    }

    /// Begins a legacy session, and returns what makes its requests.
    pub(crate) fn session(&self, token: &str) -> impl Fn(&str, Value) -> Request + use<> {
        self.session_with(token, json!({ "roots": {} }))
    }

    pub(crate) fn session_with(
        &self,
        token: &str,
        capabilities: Value,
    ) -> impl Fn(&str, Value) -> Request + use<> {
        let hello = json!({ "protocolVersion": "2025-11-25", "capabilities": capabilities, "clientInfo": { "name": "test", "version": "0" } });
        let response = self.send(
            Request::post(
                json!({ "jsonrpc": "2.0", "id": 0, "method": "initialize", "params": hello }),
            )
            .token(token),
        );
        let (id, token) = (response.header("mcp-session-id").unwrap().to_owned(), token.to_owned());
        move |method, params| {
            let request = match method {
                "GET" | "DELETE" => Request::bare(method, "/mcp"),
                "" => Request::post(params),
                _ => Request::post(
                    json!({ "jsonrpc": "2.0", "id": params["name"].as_str().unwrap_or(method), "method": method, "params": params }),
                ),
            };
            request.header("mcp-session-id", &id).token(&token)
        }
    }
}

impl Request {
    pub(crate) fn bare(method: &str, path: &str) -> Self {
        Self { line: format!("{method} {path}"), headers: Vec::new(), body: Value::Null }
    }

    fn post(body: Value) -> Self {
        let request = Self { body, ..Self::bare("POST", "/mcp") };
        request
            .header("content-type", "application/json")
            .header("accept", "application/json, text/event-stream")
    }

    /// An empty value removes it.
    pub(crate) fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.retain(|(other, _)| other != name);
        self.headers.extend((!value.is_empty()).then(|| (name.into(), value.into())));
        self
    }

    pub(crate) fn at(self, path: &str) -> Self {
        Self { line: self.line.replace("/mcp", path), ..self }
    }

    pub(crate) fn token(self, secret: &str) -> Self {
        self.header("authorization", &format!("Bearer {secret}"))
    }
}

impl Response {
    pub(crate) fn read(stream: TcpStream) -> Self {
        let (mut body, mut head) = (BufReader::new(stream), String::new());
        while body.read_line(&mut head).unwrap() > 2 {}
        Self { status: head[9..12].parse().unwrap(), head, body }
    }

    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        self.head.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
    }

    pub(crate) fn byte(&mut self) -> u8 {
        self.body.by_ref().bytes().next().unwrap().unwrap()
    }

    pub(crate) fn text(mut self) -> String {
        let mut text = String::new();
        self.body.read_to_string(&mut text).unwrap();
        text
    }

    #[track_caller]
    pub(crate) fn json(self) -> Value {
        assert_eq!(self.header("content-type"), Some("application/json"));
        self.text().parse().unwrap()
    }

    /// The next message of a stream of events; `null` at its end.
    pub(crate) fn event(&mut self) -> Value {
        assert_eq!(self.header("content-type"), Some("text/event-stream"));
        let mut lines = self.body.by_ref().lines().map(Result::unwrap);
        lines
            .find_map(|line| Some(line.strip_prefix("data: ")?.parse().unwrap()))
            .unwrap_or_default()
    }
}
