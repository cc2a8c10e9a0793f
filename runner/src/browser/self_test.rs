//! Sees that a browser which has just started is held as we asked. An administrator's policy outranks
//! both flags and preferences.

use std::io;
use std::time::Duration;

use bytes::Bytes;
use serde_json::{Value, json};
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio::time::sleep;

use super::Error;
use super::command::OWN_ID;
use super::framing::{Messages, frame};
use super::proxy::{CANARIES, Proxy};
use crate::json::Json;

/// From this version on, a browser with no window is the same program as one with, and obeys the same preferences.
const OLDEST: u32 = 132;

const BLOCKED: &str = "net::ERR_BLOCKED_BY_ADMINISTRATOR";

/// Is true once WebRTC has finished looking, and has opened no UDP socket.
const OPENS_NO_SOCKET: &str = "new Promise((done) => {
    const connection = new RTCPeerConnection();
    connection.onicecandidate = ({ candidate }) => done(!candidate);
    setTimeout(done, 10000, false);
    connection.createDataChannel('');
    connection.setLocalDescription();
})";

/// The browser's pipe, while the runner alone speaks on it.
pub(super) struct Pipe<R, W> {
    pub messages: Messages<R>,
    pub writer: W,
}

impl<R: AsyncRead + Unpin, W: AsyncWrite + Unpin> Pipe<R, W> {
    /// Returns the result. Events are passed over.
    pub(super) async fn call(
        &mut self,
        session: Option<&str>,
        method: &str,
        params: Value,
    ) -> Result<Value, Error> {
        self.send(session, method, params).await?;
        loop {
            let closed = io::Error::from(io::ErrorKind::BrokenPipe);
            let message = self.messages.next().await?.ok_or(closed)?;
            if let Some(words) = message.value("error")["message"].as_str() {
                let words = crate::text::printable(&crate::text::abridged(words, 200)).into_owned();
                return Err(Error::Unwilling(format!("it refused the command {method} ({words})")));
            } else if message.members.get("id").is_some() {
                return Ok(message.value("result"));
            }
        }
    }

    async fn is_blocked(&mut self, tab: Option<&str>, url: &str) -> Result<bool, Error> {
        Ok(self.call(tab, "Page.navigate", json!({ "url": url })).await?["errorText"] == BLOCKED)
    }

    /// Waits until it has gone. A library that found it half closed would wait for it for ever.
    async fn close_tab(&mut self, target: &str) -> Result<(), Error> {
        loop {
            // Chromium forgets the request if it comes while a navigation commits.
            match self.call(None, "Target.closeTarget", json!({ "targetId": target })).await {
                Ok(_) => sleep(Duration::from_millis(20)).await,
                // It knows of no such tab.
                Err(Error::Unwilling(_)) => return Ok(()),
                Err(error) => return Err(error),
            }
        }
    }

    pub(super) async fn send(
        &mut self,
        session: Option<&str>,
        method: &str,
        params: Value,
    ) -> Result<(), Error> {
        Ok(self.writer.write_all(&own_command(session, method, params)).await?)
    }
}

pub(super) fn own_command(session: Option<&str>, method: &str, params: Value) -> Bytes {
    let mut command = json!({ "id": OWN_ID, "method": method, "params": params });
    if let Some(session) = session {
        command["sessionId"] = session.into();
    }
    frame(&Json::of(&command))
}

/// Returns the browser's name and version.
pub(super) async fn run<R: AsyncRead + Unpin, W: AsyncWrite + Unpin>(
    pipe: &mut Pipe<R, W>,
    proxy: &Proxy,
    has_own_network: bool,
) -> Result<String, Error> {
    let version = pipe.call(None, "Browser.getVersion", json!({})).await?;
    let product = text(&version["product"])?;
    let major = product.split(['/', '.']).nth(1).and_then(|major| major.parse::<u32>().ok());
    if major.is_none_or(|major| major < OLDEST) {
        return Err(Error::TooOld(crate::text::abridged(&product, 60).into(), OLDEST));
    }

    let tab = json!({ "url": "about:blank", "background": true });
    let target = text(&pipe.call(None, "Target.createTarget", tab).await?["targetId"])?;
    let attach = json!({ "targetId": target, "flatten": true });
    let session = text(&pipe.call(None, "Target.attachToTarget", attach).await?["sessionId"])?;
    let session = Some(session.as_str());

    // With a network of its own, a UDP socket leads nowhere.
    if !has_own_network {
        let trial = json!({ "expression": OPENS_NO_SOCKET, "awaitPromise": true });
        if pipe.call(session, "Runtime.evaluate", trial).await?["result"]["value"] != true {
            return Err(Error::Unconfined("its WebRTC goes round the proxy"));
        }
    }
    let [by_name, on_loopback] = CANARIES.map(|canary| format!("http://{canary}/"));
    // Loading is quicker than navigating, but the block list does not apply to it.
    let options = json!({ "disableCache": true, "includeCredentials": false });
    let load = json!({ "frameId": target, "url": on_loopback, "options": options });
    pipe.call(session, "Network.loadNetworkResource", load).await?;
    if pipe.is_blocked(session, &by_name).await? {
        return Err(Error::Unwilling("it blocks web pages".into()));
    }
    if !proxy.has_seen_canaries() {
        return Err(Error::Unconfined("it does not use the runner's proxy"));
    }
    if !pipe.is_blocked(session, "file:///dev/null").await? {
        return Err(Error::Unconfined("it opens file: addresses"));
    }
    if !pipe.is_blocked(session, "runner-self-test:").await? {
        return Err(Error::Unconfined("it hands links to other programs"));
    }
    pipe.close_tab(&target).await?;
    Ok(product)
}

pub(super) fn text(value: &Value) -> Result<String, Error> {
    value.as_str().map(String::from).ok_or(Error::Garbled)
}
