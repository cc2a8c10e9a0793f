//! A client that checks everything it is sent.

use std::io::{BufRead, BufReader, Write};
use std::process::Child;
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use serde_json::{Value, json};

use super::Setup;

pub(crate) const MODERN: &str = "2026-07-28";

/// A last guard, so that a hang fails instead of lasting for ever.
pub(super) const PATIENCE: Duration = Duration::from_secs(600);

pub(crate) struct Client {
    pub child: Child,
    pub setup: Option<Setup>,
    /// Every notification that was passed over on the way to a response.
    pub notifications: Vec<Value>,
    /// The longest line so far, its line feed included.
    pub longest_line: usize,
    /// Set it before [`Client::speaking`].
    pub capabilities: Value,
    lines: Receiver<String>,
    log_lines: Receiver<String>,
    log: String,
    is_modern: bool,
    last_id: u64,
}

/// The text of a call that succeeded.
#[track_caller]
pub(crate) fn text(response: &Value) -> &str {
    assert!(response["result"].is_object() && response["result"]["isError"] != true, "{response}");
    response["result"]["content"][0]["text"].as_str().unwrap()
}

/// The text of a call that failed with a tool error.
#[track_caller]
pub(crate) fn failure(response: &Value) -> &str {
    assert_eq!(response["result"]["isError"], true, "{response}");
    response["result"]["content"][0]["text"].as_str().unwrap()
}

/// What the runner added to a guest's own error.
#[track_caller]
pub(crate) fn denial(response: &Value) -> &str {
    failure(response);
    response["result"]["content"][1]["text"].as_str().unwrap_or_else(|| panic!("{response}"))
}

fn lines_of(stream: Option<impl std::io::Read + Send + 'static>) -> Receiver<String> {
    let (sender, lines) = mpsc::channel();
    if let Some(stream) = stream {
        let lines = BufReader::with_capacity(1 << 16, stream).split(b'\n').map_while(Result::ok);
        std::thread::spawn(move || {
            lines.map(|line| String::from_utf8(line).unwrap()).try_for_each(|it| sender.send(it))
        });
    }
    lines
}

impl Client {
    /// Reads whichever of the child's outputs have not been taken.
    pub(crate) fn new(mut child: Child) -> Self {
        let (lines, log_lines) = (lines_of(child.stdout.take()), lines_of(child.stderr.take()));
        let (notifications, log) = Default::default();
        Self {
            child,
            setup: None,
            notifications,
            longest_line: 0,
            capabilities: json!({}),
            lines,
            log_lines,
            log,
            is_modern: false,
            last_id: 0,
        }
    }

    pub(crate) fn speaking(mut self, revision: &str) -> Self {
        self.is_modern = revision == MODERN;
        if !self.is_modern {
            let about = json!({ "name": "test", "version": "0" });
            let hello = json!({ "protocolVersion": revision, "capabilities": self.capabilities, "clientInfo": about });
            assert_eq!(self.request("initialize", hello)["result"]["protocolVersion"], revision);
            self.write_json(&json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }));
        }
        self
    }

    pub(crate) fn setup(&self) -> &Setup {
        self.setup.as_ref().unwrap()
    }

    pub(crate) fn write(&mut self, bytes: impl AsRef<[u8]>) {
        self.child.stdin.as_mut().unwrap().write_all(bytes.as_ref()).unwrap();
    }

    pub(crate) fn write_json(&mut self, message: &Value) {
        self.write(format!("{message}\n"));
    }

    pub(crate) fn send_as(&mut self, id: &Value, method: &str, mut params: Value) {
        if self.is_modern {
            params["_meta"]["io.modelcontextprotocol/protocolVersion"] = json!(MODERN);
            params["_meta"]["io.modelcontextprotocol/clientCapabilities"] =
                self.capabilities.clone();
        }
        self.write_json(&json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params }));
    }

    /// Returns the request's id.
    pub(crate) fn send(&mut self, method: &str, params: Value) -> Value {
        self.last_id += 1;
        let id = json!(100 + self.last_id);
        self.send_as(&id, method, params);
        id
    }

    pub(crate) fn request(&mut self, method: &str, params: Value) -> Value {
        let id = self.send(method, params);
        self.response_to(&id)
    }

    /// Starts a call, and returns its id.
    pub(crate) fn begin(&mut self, tool: &str, arguments: Value) -> Value {
        self.send("tools/call", json!({ "name": tool, "arguments": arguments }))
    }

    /// Starts a call, and waits for its first progress, which shows that it is running.
    pub(crate) fn begin_running(&mut self, tool: &str, arguments: Value) -> Value {
        let id = self.send(
            "tools/call",
            json!({ "name": tool, "arguments": arguments, "_meta": { "progressToken": tool } }),
        );
        assert_eq!(self.receive()["params"]["progressToken"], tool);
        id
    }

    pub(crate) fn call(&mut self, tool: &str, arguments: Value) -> Value {
        let id = self.begin(tool, arguments);
        self.response_to(&id)
    }

    /// The text of a call that takes no arguments and must succeed.
    pub(crate) fn ask(&mut self, tool: &str) -> String {
        text(&self.call(tool, json!({}))).into()
    }

    /// The messages that a scripted guest has been sent.
    pub(crate) fn seen_by(&mut self, guest: &str) -> Vec<Value> {
        serde_json::from_str(&self.ask(&format!("{guest}__seen"))).unwrap()
    }

    /// Answers the next question, which it returns.
    pub(crate) fn answer(&mut self, result: Value) -> Value {
        loop {
            let message = self.receive();
            if message.get("id").is_some() {
                assert!(message["method"].is_string(), "{message}");
                self.write_json(
                    &json!({ "jsonrpc": "2.0", "id": message["id"], "result": result }),
                );
                return message;
            }
            self.notifications.push(message);
        }
    }

    pub(crate) fn cancel(&mut self, id: &Value) {
        self.write_json(&json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": { "requestId": id } }));
    }

    /// The guests' tools, from a listing that must be one page.
    pub(crate) fn tools(&mut self) -> Vec<Value> {
        let mut listing = self.request("tools/list", json!({}))["result"].take();
        assert!(listing["nextCursor"].is_null());
        let mut tools: Vec<Value> = serde_json::from_value(listing["tools"].take()).unwrap();
        assert_eq!(tools.pop().unwrap()["name"], "runner__read_artifact");
        tools
    }

    pub(crate) fn tool_names(&mut self) -> Vec<String> {
        self.tools().iter().map(|tool| tool["name"].as_str().unwrap().into()).collect()
    }

    /// The next notification, be it one that was passed over.
    pub(crate) fn notification(&mut self) -> Value {
        if self.notifications.is_empty() { self.receive() } else { self.notifications.remove(0) }
    }

    pub(crate) fn receive_line(&mut self) -> String {
        let Ok(line) = self.lines.recv_timeout(PATIENCE) else {
            self.log.extend(self.log_lines.try_iter().map(|line| line + "\n"));
            panic!("no message came; the log is:\n{}", self.log);
        };
        assert!(line.starts_with(['{', '[']) && !line.contains('\r'), "{line:?}");
        self.longest_line = self.longest_line.max(line.len() + 1);
        line
    }

    pub(crate) fn receive(&mut self) -> Value {
        let message: Value = serde_json::from_str(&self.receive_line()).unwrap();
        assert!(message.is_array() || message["jsonrpc"] == "2.0", "{message}");
        message
    }

    pub(crate) fn response(&mut self) -> Value {
        loop {
            match self.receive() {
                message if message.get("method").is_some() => self.notifications.push(message),
                response => return response,
            }
        }
    }

    /// The next response, which must be to `id`.
    #[track_caller]
    pub(crate) fn response_to(&mut self, id: &Value) -> Value {
        let response = self.response();
        assert_eq!(&response["id"], id, "{response}");
        response
    }

    /// So that [`Client::wait_for_log`] finds only what is logged from now on.
    pub(crate) fn forget_log(&mut self) {
        self.log_lines.try_iter().for_each(drop);
        self.log.clear();
    }

    /// Returns the log so far.
    pub(crate) fn wait_for_log(&mut self, wanted: &str) -> &str {
        while !self.log.contains(wanted) {
            let line = self.log_lines.recv_timeout(PATIENCE);
            self.log += &(line
                .unwrap_or_else(|_| panic!("no {wanted:?} in the log:\n{}", self.log))
                + "\n");
        }
        &self.log
    }

    /// For a command whose output is not messages.
    #[cfg(target_os = "linux")]
    pub(crate) fn wait_for_output(&mut self, wanted: &str) {
        while !self.lines.recv_timeout(PATIENCE).unwrap().contains(wanted) {}
    }

    /// The most memory that the runner has had resident, in MiB.
    #[cfg(target_os = "linux")]
    pub(crate) fn peak_mib(&self) -> u64 {
        self.peak_mib_if_running().expect("the runner has exited")
    }

    /// Likewise, as it was last seen before the runner exited.
    #[cfg(target_os = "linux")]
    pub(crate) fn close_input_and_watch_peak_mib(&mut self) -> u64 {
        let (began, mut peak) = (std::time::Instant::now(), self.peak_mib());
        self.close_input();
        while let Some(latest) = self.peak_mib_if_running() {
            assert!(began.elapsed() < PATIENCE, "the runner did not exit");
            peak = latest;
            std::thread::sleep(Duration::from_millis(20));
        }
        peak
    }

    #[cfg(target_os = "linux")]
    fn peak_mib_if_running(&self) -> Option<u64> {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.child.id())).unwrap();
        let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
        Some(peak.trim().trim_end_matches(" kB").parse::<u64>().unwrap() / 1024)
    }

    pub(crate) fn close_input(&mut self) {
        self.child.stdin = None;
    }

    /// Ends the input, and checks that the runner exits cleanly with nothing more to say.
    /// Returns its log.
    pub(crate) fn finish(&mut self) -> String {
        self.close_input();
        self.wait()
    }

    pub(crate) fn wait(&mut self) -> String {
        assert_eq!(self.lines.recv_timeout(PATIENCE), Err(mpsc::RecvTimeoutError::Disconnected));
        self.log.extend(self.log_lines.iter().map(|line| line + "\n"));
        assert_eq!(self.child.wait().unwrap().code(), Some(0), "{}", self.log);
        self.log.clone()
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
