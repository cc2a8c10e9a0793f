//! One call of the mix, and the answer that it must get.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::{Value, json};

/// The names under which the guest that misbehaves is served, one for each way.
pub(super) const UNRULY: [&str; 4] = ["floods", "naps", "spins", "traps"];

pub(super) const TIMEOUT: &str = "20s";
pub(super) const SPIN_TIMEOUT: &str = "200ms";

/// How late an answer may be, on a machine that is this busy.
const SLACK: Duration = Duration::from_secs(2);

pub(super) struct Job {
    pub tool: &'static str,
    pub arguments: Value,
    pub twist: Twist,
    expected: Expected,
    deadline: Instant,
}

/// What the client does besides calling.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Twist {
    None,
    /// Cancels the call, or on HTTP vanishes.
    Cancel,
    Reload,
}

enum Expected {
    Text(String),
    Link(u64),
    Failure(&'static str),
}

impl Job {
    /// The same seed and number always give the same job.
    pub(super) fn new(seed: u64, number: u64) -> Self {
        // SplitMix64.
        let mut random = (seed << 32 ^ number).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        for (shift, factor) in [(30, 0xBF58_476D_1CE4_E5B9), (27, 0x94D0_49BB_1331_11EB), (31, 1)] {
            random = (random ^ random >> shift).wrapping_mul(factor);
        }
        let (size, text) = (random >> 32, format!("{number} é\n{random:x}"));
        let (done, echo) = (
            || Expected::Text("done".into()),
            ("echo__echo", json!({ "text": text }), Expected::Text(text)),
        );
        let ((tool, arguments, expected), twist) = match random % 10_000 {
            0 => (echo, Twist::Reload),
            1 => (("spins__spin", json!({}), Expected::Failure("timed out")), Twist::None),
            2..5 => (
                (
                    "echo__blob",
                    json!({ "bytes": 1_000_000 + size % 9_000_000 }),
                    Expected::Link(1_000_000 + size % 9_000_000),
                ),
                Twist::None,
            ),
            5..8 => (
                (
                    "floods__flood",
                    json!({ "unit": "x", "times": size % (32 << 20), "after": "\n" }),
                    done(),
                ),
                Twist::None,
            ),
            8..10 => (
                ("floods__flood", json!({ "unit": "line\n", "times": size % 20_000 }), done()),
                Twist::None,
            ),
            10..30 => (("traps__trap", json!({}), Expected::Failure("trapped")), Twist::None),
            30..40 => {
                (("traps__forget", json!({}), Expected::Failure("can never answer")), Twist::None)
            }
            40..90 => (("naps__tick", json!({ "ms": 3_600_000 }), done()), Twist::Cancel),
            90..140 => (echo, Twist::Cancel),
            _ => (echo, Twist::None),
        };
        let limit = if tool == "spins__spin" {
            Duration::from_millis(200)
        } else {
            Duration::from_secs(20)
        };
        Self { tool, arguments, twist, expected, deadline: Instant::now() + limit + SLACK }
    }

    pub(super) fn check(&self, response: &Value) -> Result<()> {
        let (block, is_error) =
            (&response["result"]["content"][0], response["result"]["isError"] == true);
        let is_right = match &self.expected {
            Expected::Text(text) => !is_error && block["text"] == *text,
            Expected::Link(size) => !is_error && block["size"] == *size,
            Expected::Failure(cause) => {
                is_error && block["text"].as_str().is_some_and(|it| it.contains(cause))
            }
        };
        ensure!(
            is_right,
            "{} {} was answered with {:.500}",
            self.tool,
            self.arguments,
            response.to_string()
        );
        ensure!(Instant::now() <= self.deadline, "{} outlived its deadline", self.tool);
        Ok(())
    }
}
