//! Which of a guest's commands reach the browser, and with what parameters.

use std::path::PathBuf;

use bytes::Bytes;
use serde_json::{Map, Value, json};
use url::Url;

use super::command::{Command, Refusal};
use super::uploads::Uploads;
use super::{downloads, methods};
use crate::json::Json;

const PERMISSIONS: [&str; 2] = ["geolocation", "notifications"];

// Of a key event.
const CONTROL_OR_META: u8 = 2 | 4;
const SHIFT: u8 = 8;
const KEY_INSERT: u8 = 45;
const KEY_V: u8 = 86;

pub(super) struct Rules {
    pub uploads: Uploads,
    pub downloads: PathBuf,
    pub has_window: bool,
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
            let folder = self.downloads.join(downloads::folder_for(command)?);
            command.params.set("behavior", Json::of("allowAndName"));
            command.params.set("downloadPath", Json::of(&folder.to_string_lossy()));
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
    // A code that is over 255 cannot be read. Chromium would take its high bits for modifiers.
    let is_shortcut = match key.param("windowsVirtualKeyCode")? {
        Some(KEY_V) => modifiers & CONTROL_OR_META != 0,
        Some(KEY_INSERT) => modifiers & SHIFT != 0,
        _ => false,
    };
    Ok(is_shortcut || names.any(|name| name.to_lowercase().contains("paste")))
}
