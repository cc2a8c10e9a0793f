//! The loop that reads requests and writes replies, in either era of MCP.

use std::io::{self, BufRead, Write};

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::content::Block;
use crate::{Content, Context, Tool, traffic};

/// Newest first. The first is modern, and the rest begin with `initialize`.
const REVISIONS: [&str; 5] = ["2026-07-28", "2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"];
const FIRST_WITH_LINKS: &str = "2025-06-18";

const PARSE_ERROR: i32 = -32700;
const INVALID_REQUEST: i32 = -32600;
const METHOD_NOT_FOUND: i32 = -32601;
const INVALID_PARAMS: i32 = -32602;
const UNSUPPORTED_VERSION: i32 = -32022;

/// An MCP server. Its state `S` lasts from one call to the next.
pub struct Server<S = ()> {
    identity: Value,
    state: S,
    tools: Vec<Tool<S>>,
    log_traffic: bool,
    /// What `initialize` agreed on, for requests that do not name their own revision.
    negotiated: &'static str,
}

#[derive(Deserialize)]
struct Request<'a> {
    #[serde(borrow)]
    id: Option<&'a RawValue>,
    method: Option<String>,
    #[serde(borrow)]
    params: Option<Params<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Params<'a> {
    name: Option<String>,
    #[serde(borrow)]
    arguments: Option<&'a RawValue>,
    protocol_version: Option<String>,
    #[serde(borrow, default, rename = "_meta")]
    meta: Meta<'a>,
}

#[derive(Default, Deserialize)]
struct Meta<'a> {
    #[serde(borrow, rename = "progressToken")]
    progress_token: Option<&'a RawValue>,
    #[serde(rename = "io.modelcontextprotocol/protocolVersion")]
    version: Option<String>,
}

#[derive(Serialize)]
struct Response<'a> {
    jsonrpc: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<&'a RawValue>,
    #[serde(flatten)]
    outcome: Outcome,
}

#[derive(Serialize)]
enum Outcome {
    #[serde(rename = "result", rename_all = "camelCase")]
    Called {
        content: Vec<Block>,
        #[serde(skip_serializing_if = "std::ops::Not::not")]
        is_error: bool,
        #[serde(skip_serializing_if = "Option::is_none")]
        result_type: Option<&'static str>,
    },
    #[serde(rename = "result")]
    Result(Value),
    #[serde(rename = "error")]
    Error(Value),
}

impl Server {
    /// A server that keeps nothing between calls.
    pub fn new(name: &str, version: &str) -> Self {
        Self::with_state(name, version, ())
    }
}

impl<S> Server<S> {
    /// A server whose tools share `state`.
    pub fn with_state(name: &str, version: &str, state: S) -> Self {
        let identity = json!({ "name": name, "version": version });
        Self { identity, state, tools: Vec::new(), log_traffic: false, negotiated: REVISIONS[1] }
    }

    /// Adds a tool.
    ///
    /// # Panics
    ///
    /// If there is already one of that name.
    #[must_use]
    pub fn tool(mut self, tool: impl Into<Tool<S>>) -> Self {
        let tool = tool.into();
        assert!(
            self.tools.iter().all(|it| it.name != tool.name),
            "two tools are called `{}`",
            tool.name
        );
        self.tools.push(tool);
        self
    }

    /// Logs each request and reply to stderr, cut to 10 KB, with pictures shown as their length.
    #[must_use]
    pub fn log_traffic(mut self, enabled: bool) -> Self {
        self.log_traffic = enabled;
        self
    }

    /// Serves on stdin and stdout until the input ends.
    pub fn run(self) -> io::Result<()> {
        self.serve(io::BufReader::with_capacity(1 << 16, io::stdin()), io::stdout())
    }

    /// Serves on any pair of streams, such as buffers in a test, until the input ends.
    pub fn serve(mut self, mut input: impl BufRead, mut output: impl Write) -> io::Result<()> {
        let (mut line, mut reply) = (Vec::new(), Vec::new());
        while input.read_until(b'\n', &mut line)? > 0 {
            let request = line.trim_ascii();
            if self.log_traffic && !request.is_empty() {
                traffic::log("request", request);
            }
            if let Some(response) = self.respond(request, &mut output) {
                serde_json::to_writer(&mut reply, &response)?;
                if self.log_traffic {
                    traffic::log("reply", &reply);
                }
                reply.push(b'\n');
                output.write_all(&reply)?;
                output.flush()?;
            }
            line.clear();
            reply.clear();
        }
        Ok(())
    }

    fn respond<'a>(&mut self, line: &'a [u8], output: &mut dyn Write) -> Option<Response<'a>> {
        let (id, outcome) = match serde_json::from_slice(line) {
            Ok(Request { id: id @ Some(_), method: Some(method), params }) => {
                (id, self.answer(&method, &params.unwrap_or_default(), output))
            }
            Ok(_) => return None,
            Err(_) if line.is_empty() => return None,
            Err(cause) if cause.is_data() => {
                (id_of(line), error(INVALID_REQUEST, &cause.to_string()))
            }
            Err(cause) => (None, error(PARSE_ERROR, &cause.to_string())),
        };
        Some(Response { jsonrpc: "2.0", id, outcome })
    }

    fn answer(&mut self, method: &str, params: &Params<'_>, output: &mut dyn Write) -> Outcome {
        let revision = params.meta.version.as_deref().unwrap_or(self.negotiated);
        if !REVISIONS.contains(&revision) {
            let data = json!({ "supported": REVISIONS, "requested": revision });
            return Outcome::Error(
                json!({ "code": UNSUPPORTED_VERSION, "message": "Unsupported protocol version", "data": data }),
            );
        }
        let is_modern = revision == REVISIONS[0];
        let mut result = match (method, is_modern) {
            ("tools/call", _) => return self.call(params, revision, output),
            ("tools/list", _) => {
                json!({ "tools": self.tools.iter().map(|tool| &tool.definition).collect::<Vec<_>>() })
            }
            ("server/discover", true) => {
                json!({ "supportedVersions": REVISIONS, "capabilities": { "tools": {} } })
            }
            ("ping", false) => json!({}),
            ("initialize", false) => {
                let asked = REVISIONS[1..]
                    .iter()
                    .find(|&&it| params.protocol_version.as_deref() == Some(it));
                self.negotiated = asked.unwrap_or(&REVISIONS[1]);
                json!({ "protocolVersion": self.negotiated, "capabilities": { "tools": {} }, "serverInfo": self.identity })
            }
            _ => return error(METHOD_NOT_FOUND, &format!("Method not found: {method}")),
        };
        if is_modern {
            result["resultType"] = json!("complete");
            result["ttlMs"] = json!(0);
            result["cacheScope"] = json!("private");
            result["_meta"] = json!({ "io.modelcontextprotocol/serverInfo": self.identity });
        }
        Outcome::Result(result)
    }

    fn call(&mut self, params: &Params<'_>, revision: &str, output: &mut dyn Write) -> Outcome {
        let name = params.name.as_deref().unwrap_or_default();
        let Some(tool) = self.tools.iter().find(|tool| tool.name == name) else {
            return error(INVALID_PARAMS, &format!("Unknown tool: {name}"));
        };
        let mut context = Context { progress_token: params.meta.progress_token, output };
        let returned = (tool.handler)(
            &mut self.state,
            &mut context,
            params.arguments.map_or("{}", RawValue::get),
        );
        let is_error = returned.is_err();
        let blocks = returned.unwrap_or_else(|error| vec![Content::text(error.to_string())]);
        let fit = |Content(block)| {
            if revision < FIRST_WITH_LINKS { Block::without_links(block) } else { block }
        };
        let result_type = (revision == REVISIONS[0]).then_some("complete");
        Outcome::Called { content: blocks.into_iter().map(fit).collect(), is_error, result_type }
    }
}

fn error(code: i32, message: &str) -> Outcome {
    Outcome::Error(json!({ "code": code, "message": message }))
}

/// The id of a request whose other fields are wrong, so that its sender is not left waiting.
fn id_of(line: &[u8]) -> Option<&RawValue> {
    #[derive(Deserialize)]
    struct Envelope<'a> {
        #[serde(borrow)]
        id: &'a RawValue,
    }
    serde_json::from_slice::<Envelope<'_>>(line).ok().map(|envelope| envelope.id)
}
