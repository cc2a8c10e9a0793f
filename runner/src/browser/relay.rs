//! Carries the protocol between a guest and its browser, and judges each message on the way.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio::sync::{self, mpsc};
use tokio::time::timeout;

use super::command::{Command, OWN_ID, Refusal};
use super::downloads::Downloads;
use super::framing::{Message, Messages, frame};
use super::rules::Rules;
use super::self_test::own_command;
use super::targets::Targets;
use super::uploads::ADD_TO_UPLOAD;
use super::{Error, Observer};
use crate::json::Json;

/// A browser that has been silent for this long is asked something, and then has as long again, twice.
const QUIET: Duration = Duration::from_secs(5);
const MAX_SILENCES: u32 = 3;

/// The runner's own commands are small, and wait here only if the browser has stopped reading.
pub(super) const MAX_OWN_COMMANDS: usize = 1024;

const MAX_CONTEXTS: usize = 256;

// The codes of errors.
const FAILED: i32 = -32000;
const NO_SESSION: i32 = -32001;

/// `G` is the pipe to the guest.
pub(super) struct Relay<G> {
    pub guest: sync::Mutex<G>,
    pub targets: Mutex<Targets>,
    /// The runner's own session, in which it hears of every target.
    pub own_session: String,
    pub own_commands: mpsc::Sender<Bytes>,
    /// Those whose downloads the guest has asked for.
    pub contexts: Mutex<HashSet<String>>,
    pub observer: Arc<dyn Observer>,
}

impl<G: AsyncWrite + Unpin> Relay<G> {
    /// Ends when the guest has closed its pipe. If the browser has, the other direction says so.
    pub(super) async fn to_browser(
        &self,
        mut messages: Messages<impl AsyncRead + Unpin>,
        mut own_commands: mpsc::Receiver<Bytes>,
        mut browser: impl AsyncWrite + Unpin,
        mut rules: Rules,
    ) -> Result<(), Error> {
        loop {
            let next = tokio::select! {
                biased;
                Some(own) = own_commands.recv() => Some(own),
                message = messages.next_validated() => match message? {
                    Some(message) => {
                        self.judge(Command::parse(&message).ok_or(Error::Garbled)?, &mut rules).await
                    }
                    None => return Ok(()),
                },
            };
            if let Some(bytes) = next {
                let _ = browser.write_all(&bytes).await;
            }
        }
    }

    /// Ends when the browser has closed its pipe. While the guest does not read, the browser is not read.
    pub(super) async fn to_guest(
        &self,
        mut messages: Messages<impl AsyncRead + Unpin>,
        mut downloads: Downloads,
    ) -> Result<(), Error> {
        let mut silences = 0;
        while silences < MAX_SILENCES {
            let Ok(message) = timeout(QUIET, messages.next()).await else {
                silences += 1;
                self.command(None, "Browser.getVersion", json!({}))?;
                continue;
            };
            silences = 0;
            let Some(message) = message? else { return Ok(()) };
            if let Some(bytes) = self.screen(message, &mut downloads).await? {
                self.tell_guest(&bytes).await;
            }
        }
        Err(Error::Hung)
    }

    /// Returns what to send to the browser, if anything.
    async fn judge(&self, mut command: Command, rules: &mut Rules) -> Option<Bytes> {
        let outcome = match command.method.as_str() {
            ADD_TO_UPLOAD => rules.uploads.add(&command).map(|()| None),
            _ => self.allow(&mut command, rules).map(|()| Some(command.to_frame())),
        };
        let refusal = match outcome {
            Ok(bytes) => return bytes,
            Err(refusal) => refusal,
        };
        let what = format!("the browser's command {}, since {refusal}", command.method);
        // A library often has a last word for a tab that has just closed, and knows this error for that.
        if refusal == Refusal::HiddenTarget {
            self.tell_guest(&command.refused(NO_SESSION, "Session with given id not found.")).await;
        } else {
            self.observer.denied(what.clone());
            self.tell_guest(&command.refused(FAILED, &format!("The runner denied {what}"))).await;
        }
        None
    }

    fn allow(&self, command: &mut Command, rules: &Rules) -> Result<(), Refusal> {
        self.targets.lock().judge(command)?;
        rules.apply(command)?;
        if command.method == "Browser.setDownloadBehavior" {
            let mut contexts = self.contexts.lock();
            let context = command.param("browserContextId")?;
            let has_room = contexts.len() < MAX_CONTEXTS;
            contexts.extend(context.filter(|id: &String| has_room && id.len() <= 64));
        }
        Ok(())
    }

    /// Returns what the guest is to hear of a message, if anything.
    async fn screen(
        &self,
        message: Message,
        downloads: &mut Downloads,
    ) -> Result<Option<Bytes>, Error> {
        if message.members.get_as("id") == Some(OWN_ID) {
            return Ok(None);
        }
        let session = message.members.string("sessionId");
        let is_shown = self.targets.lock().shows_session(session.as_deref());
        let shown = match message.method().as_str() {
            "Browser.downloadWillBegin" | "Page.downloadWillBegin" => {
                downloads.begin(&message.value("params"));
                Some(message.bytes)
            }
            "Browser.downloadProgress" | "Page.downloadProgress" => {
                Some(self.follow_download(message, downloads).await?)
            }
            method if method.starts_with("Target.") => self
                .follow_target(method, &message.value("params"), session.as_deref())?
                .then_some(message.bytes),
            "" => Some(self.without_hidden_targets(message)?),
            _ => Some(message.bytes),
        };
        Ok(shown.filter(|_| is_shown))
    }

    /// Returns whether the guest may hear of it. `within` is the session that the event is in.
    fn follow_target(
        &self,
        method: &str,
        event: &Value,
        within: Option<&str>,
    ) -> Result<bool, Error> {
        let mut targets = self.targets.lock();
        let session = event["sessionId"].as_str().unwrap_or_default();
        let Some(target) = event["targetInfo"]["targetId"].as_str() else {
            return Ok(match method {
                "Target.detachedFromTarget" => targets.detach(session),
                _ => event["targetId"].as_str().is_some_and(|target| {
                    targets.shows(target) || targets.has_sessions_with(target)
                }),
            });
        };
        let was_shown = targets.shows(target);
        let is_shown = targets.observe(&event["targetInfo"])?;
        if method == "Target.attachedToTarget" {
            if is_shown && targets.shows_session(within) {
                targets.attach(session, target)?;
            } else {
                // It may be waiting for its debugger.
                self.command(within, "Target.detachFromTarget", json!({ "sessionId": session }))?;
            }
        } else if was_shown && !is_shown && targets.has_sessions_with(target) {
            self.observer.denied("one of the browser's own pages, and closed its tab".into());
            // The guest would wait for ever for a page that it can no longer hear.
            self.command(
                Some(&self.own_session),
                "Target.closeTarget",
                json!({ "targetId": target }),
            )?;
        }
        Ok(is_shown)
    }

    /// For an answer, which may be a list of targets.
    fn without_hidden_targets(&self, message: Message) -> Result<Bytes, Error> {
        let result = message.members.get("result");
        if result.is_none_or(|result| !result.head(15).starts_with(br#"{"targetInfos":"#)) {
            return Ok(message.bytes);
        }
        let mut targets = self.targets.lock();
        let mut shown = Vec::new();
        for info in message.value("result")["targetInfos"].as_array().into_iter().flatten() {
            if targets.observe(info)? {
                shown.push(info.clone());
            }
        }
        let result = Json::of(&json!({ "targetInfos": shown }));
        Ok(frame(&message.members.with("result", result).to_json()))
    }

    /// Sends the guest the file if it is whole, and returns the event as the guest is to have it.
    async fn follow_download(
        &self,
        message: Message,
        downloads: &mut Downloads,
    ) -> Result<Bytes, Error> {
        let mut event = message.value("params");
        let guid = event["guid"].as_str().unwrap_or_default().to_owned();
        let sizes = ["receivedBytes", "totalBytes"].map(|key| event[key].as_f64().unwrap_or(0.0));
        let is_too_large = sizes.iter().any(|size| *size > downloads.max_size.0 as f64);
        let is_complete = event["state"] == "completed";
        let download = is_complete.then(|| downloads.take(&guid)).flatten();
        if is_complete && download.is_none() && !downloads.has_taken(&guid) {
            self.observer.denied(
                "a download, since its server had stopped saying where downloads go".into(),
            );
            event["state"] = "canceled".into();
        } else if !is_too_large {
            for piece in download.into_iter().flatten() {
                self.tell_guest(&piece?).await;
            }
        } else {
            self.observer.too_large(downloads.max_size);
            if is_complete {
                event["state"] = "canceled".into();
            } else if event["state"] == "inProgress" {
                self.cancel_download(&guid)?;
            }
        }
        event.as_object_mut().and_then(|event| event.remove("filePath"));
        Ok(frame(&message.members.with("params", Json::of(&event)).to_json()))
    }

    /// The browser does not say which context a download is in.
    fn cancel_download(&self, guid: &str) -> Result<(), Error> {
        self.command(None, "Browser.cancelDownload", json!({ "guid": guid }))?;
        self.contexts.lock().iter().try_for_each(|context| {
            let params = json!({ "guid": guid, "browserContextId": context });
            self.command(None, "Browser.cancelDownload", params)
        })
    }

    /// Its answer is not waited for.
    fn command(&self, session: Option<&str>, method: &str, params: Value) -> Result<(), Error> {
        self.own_commands.try_send(own_command(session, method, params)).map_err(|_| Error::Hung)
    }

    /// If the guest has gone, the other direction ends the relay.
    async fn tell_guest(&self, bytes: &[u8]) {
        let _ = self.guest.lock().await.write_all(bytes).await;
    }
}
