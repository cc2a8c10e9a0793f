//! A guest that is a Rust future, for tests that need thousands of calls on a paused clock.

use std::sync::Arc;

use futures::future::BoxFuture;
use serde_json::Value;
use tokio::time::{Instant, timeout_at};
use wasmtime_wasi::p2::{InputStream, OutputStream, Pollable};

use super::activity::Mark;
use crate::sandbox::host::stdio::{Input, Output};
use crate::supervisor::Exit;

pub(crate) type Main = Arc<dyn Fn(Console) -> BoxFuture<'static, Exit> + Send + Sync>;

/// Its stdin and stdout. It waits on them as a real guest does, so that it is seen to be idle.
pub(crate) struct Console {
    stdin: Input,
    stdout: Output,
    unread: Vec<u8>,
}

pub(crate) enum Heard {
    Message(Value),
    Timer,
    EndOfInput,
}

impl Console {
    pub(crate) fn new(stdin: Input, stdout: Output) -> Self {
        Self { stdin, stdout, unread: Vec::new() }
    }

    pub(crate) async fn listen(&mut self, timer: Option<Instant>) -> Heard {
        let activity = self.stdin.activity.clone();
        loop {
            if let Some(end) = self.unread.iter().position(|&byte| byte == b'\n') {
                let line: Vec<u8> = self.unread.drain(..=end).collect();
                return Heard::Message(serde_json::from_slice(&line).unwrap());
            }
            if let Some(timer) = timer {
                let _both = activity.mark(Mark::Poll(2));
                if timeout_at(timer, self.stdin.ready()).await.is_err() {
                    return Heard::Timer;
                }
            } else {
                self.stdin.ready().await;
            }
            match self.stdin.read(4096) {
                Ok(bytes) => self.unread.extend(bytes),
                Err(_) => return Heard::EndOfInput,
            }
        }
    }

    pub(crate) async fn say(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        self.stdout.ready().await;
        let _ = self.stdout.write(format!("{message}\n").into());
    }
}
