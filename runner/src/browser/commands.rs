//! Which of a guest's commands reach the browser, and in what form.
//!
//! Each is written afresh from the parts that were judged, so the two parsers cannot differ on it.

use std::collections::BTreeMap;
use std::path::PathBuf;

use bytes::Bytes;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};
use url::Url;

use super::framing::{frame, parse};
use super::methods;
use super::uploads::Uploads;
use crate::json::{Json, Object};
use crate::text;

/// The runner's own commands have this, and no guest's may.
pub(super) const OWN_ID: i32 = i32::MIN + 1;

const PERMISSIONS: [&str; 2] = ["geolocation", "notifications"];

// Of a key event.
const CONTROL_OR_META: u8 = 2 | 4;
const SHIFT: u8 = 8;
const KEY_INSERT: u32 = 45;
const KEY_V: u32 = 86;

pub(super) struct Command {
    pub id: i32,
    pub session: Option<String>,
    pub method: String,
    /// No key is there twice.
    pub params: Object,
}

/// Each follows "the runner denied the browser's command NAME, since".
#[derive(Debug, PartialEq, thiserror::Error)]
pub(super) enum Refusal {
    #[error("it is not among those that a guest may give")]
    NotListed,
    #[error("its `{0}` cannot be read")]
    Unreadable(&'static str),
    #[error(
        "only http:, https:, data: and about:blank can be opened; serve a file of yours on localhost"
    )]
    NotWeb,
    #[error("that page is closed, or is one of the browser's own")]
    HiddenTarget,
    #[error("the runner makes the browser's connections; give a proxy with --proxy")]
    OwnProxy,
    #[error("a file must come as its content, not as a path")]
    Path,
    #[error("only the browser itself can be traced")]
    SystemTrace,
    #[error("that permission reaches a device or the clipboard")]
    Device,
    #[error("a browser with a window would paste from the user's own clipboard")]
    Paste,
    #[error("{0}")]
    Upload(String),
}

pub(super) struct Rules {
    pub uploads: Uploads,
    pub downloads: PathBuf,
    pub has_window: bool,
}

impl Command {
    /// `None` if it is so malformed that it cannot be answered.
    pub(super) fn parse(message: &Object) -> Option<Self> {
        let params = match message.get("params") {
            Some(params) => Object::parse(params).ok()?,
            None => Object::default(),
        };
        let unique: BTreeMap<Bytes, Json> = params.members().cloned().collect();
        Some(Self {
            id: message.get_as("id").filter(|id| *id != OWN_ID)?,
            session: message.string("sessionId").filter(|session| !session.is_empty()),
            method: text::abridged(&message.string("method")?, 100).into(),
            params: unique.into_iter().collect(),
        })
    }

    pub(super) fn to_frame(&self) -> Bytes {
        let message = self.envelope().with("method", Json::of(&self.method));
        frame(&message.with("params", self.params.to_json()).to_json())
    }

    pub(super) fn refused(&self, code: i32, sentence: &str) -> Bytes {
        let error = json!({ "code": code, "message": sentence });
        frame(&self.envelope().with("error", Json::of(&error)).to_json())
    }

    /// `None` if it is absent.
    pub(super) fn param<T: DeserializeOwned>(
        &self,
        key: &'static str,
    ) -> Result<Option<T>, Refusal> {
        self.params.get(key).map(|value| parse(value).ok_or(Refusal::Unreadable(key))).transpose()
    }

    fn envelope(&self) -> Object {
        let envelope = Object::default().with("id", Json::of(&self.id));
        match &self.session {
            Some(session) => envelope.with("sessionId", Json::of(session)),
            None => envelope,
        }
    }
}

impl Rules {
    /// It may change the command's parameters.
    pub(super) fn apply(&self, command: &mut Command) -> Result<(), Refusal> {
        match command.method.as_str() {
            method if !methods::is_allowed(method) => Err(Refusal::NotListed),
            "Fetch.continueRequest"
            | "Network.loadNetworkResource"
            | "Page.navigate"
            | "Target.createTarget" => require_web(command),
            "Target.createBrowserContext" => {
                let is_plain = |(key, _): &(Bytes, Json)| key == "disposeOnDetach";
                require(command.params.members().all(is_plain), Refusal::OwnProxy)
            }
            "Tracing.start" => {
                let keys = ["perfettoConfig", "tracingBackend"];
                require(
                    keys.iter().all(|key| command.params.get(key).is_none()),
                    Refusal::SystemTrace,
                )
            }
            "Browser.grantPermissions" => {
                let asked: Vec<String> = command.param("permissions")?.unwrap_or_default();
                require(asked.iter().all(|name| PERMISSIONS.contains(&&**name)), Refusal::Device)
            }
            "Browser.setDownloadBehavior" => self.redirect_downloads(command),
            "DOM.setFileInputFiles" => self.find_uploads(command),
            "Input.dispatchDragEvent" => require_no_files(command),
            "Input.dispatchKeyEvent" => {
                // With these, a key that the page ignores goes on to the browser's own shortcuts.
                command.params.remove_all(&["nativeVirtualKeyCode", "isSystemKey"]);
                require(!(self.has_window && pastes(command)?), Refusal::Paste)
            }
            "Input.dispatchMouseEvent" if self.has_window && cfg!(target_os = "linux") => require(
                command.param::<String>("button")?.as_deref() != Some("middle"),
                Refusal::Paste,
            ),
            _ => Ok(()),
        }
    }

    fn redirect_downloads(&self, command: &mut Command) -> Result<(), Refusal> {
        command.params.remove("downloadPath");
        if command.param::<String>("behavior")?.as_deref() != Some("deny") {
            command.params.set("behavior", Json::of("allowAndName"));
            command.params.set("downloadPath", Json::of(&self.downloads.to_string_lossy()));
            command.params.set("eventsEnabled", Json::of(&true));
        }
        Ok(())
    }

    fn find_uploads(&self, command: &mut Command) -> Result<(), Refusal> {
        let numbers: Vec<u32> =
            command.param("files").map_err(|_| Refusal::Path)?.unwrap_or_default();
        let paths: Option<Vec<_>> =
            numbers.into_iter().map(|number| self.uploads.path(number)).collect();
        command.params.set("files", Json::of(&paths.ok_or(Refusal::Path)?));
        Ok(())
    }
}

fn require(holds: bool, refusal: Refusal) -> Result<(), Refusal> {
    if holds { Ok(()) } else { Err(refusal) }
}

/// The address is passed on as it was parsed.
fn require_web(command: &mut Command) -> Result<(), Refusal> {
    let Some(text) = command.param::<String>("url")?.filter(|text| !text.is_empty()) else {
        return Ok(());
    };
    let url = Url::parse(&text).map_err(|_| Refusal::NotWeb)?;
    let is_blank = url.scheme() == "about" && url.path() == "blank";
    require(is_blank || ["http", "https", "data"].contains(&url.scheme()), Refusal::NotWeb)?;
    command.params.set("url", Json::of(url.as_str()));
    Ok(())
}

fn require_no_files(command: &mut Command) -> Result<(), Refusal> {
    let mut data: Map<String, Value> = command.param("data")?.unwrap_or_default();
    require(data.remove("files").is_none_or(|files| files == json!([])), Refusal::Path)?;
    command.params.set("data", Json::of(&data));
    Ok(())
}

fn pastes(key: &Command) -> Result<bool, Refusal> {
    let modifiers: u8 = key.param("modifiers")?.unwrap_or_default();
    let edits: Vec<String> = key.param("commands")?.unwrap_or_default();
    let mut names = edits.into_iter().chain(key.param("key")?);
    let is_shortcut = match key.param("windowsVirtualKeyCode")? {
        Some(KEY_V) => modifiers & CONTROL_OR_META != 0,
        Some(KEY_INSERT) => modifiers & SHIFT != 0,
        _ => false,
    };
    Ok(is_shortcut || names.any(|name| name.to_lowercase().contains("paste")))
}
