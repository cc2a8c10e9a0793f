//! A native program that works on the same files as a guest, one step at a time.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use super::{Setup, json};

/// Runs each line of JSON as code, and answers with what that printed or raised.
const INTERPRETER: &str = "
import contextlib, io, json, sys
scope = {}
for line in sys.stdin:
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        try:
            exec(json.loads(line), scope)
            failure = None
        except Exception as error:
            failure = repr(error)
    print(json.dumps([printed.getvalue().strip(), failure]), flush=True)";

/// CPython, in a setup's home folder. It keeps its variables from one step to the next.
pub(crate) struct NativePython {
    child: Child,
    answers: BufReader<ChildStdout>,
}

impl NativePython {
    pub(crate) fn start(setup: &Setup) -> Self {
        let mut python = Command::new("python3");
        python.args(["-c", INTERPRETER]).current_dir(setup.path(""));
        let mut child = python.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let answers = BufReader::new(child.stdout.take().unwrap());
        Self { child, answers }
    }

    /// Returns what `code` printed.
    #[track_caller]
    pub(crate) fn run(&mut self, code: &str) -> String {
        self.attempt(code).unwrap()
    }

    /// Returns what `code` printed, or what it raised.
    pub(crate) fn attempt(&mut self, code: &str) -> Result<String, String> {
        writeln!(self.child.stdin.as_ref().unwrap(), "{}", json!(code)).unwrap();
        let mut answer = String::new();
        self.answers.read_line(&mut answer).unwrap();
        let (printed, failure): (String, Option<String>) = serde_json::from_str(&answer).unwrap();
        failure.map_or(Ok(printed), Err)
    }
}

impl Drop for NativePython {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
