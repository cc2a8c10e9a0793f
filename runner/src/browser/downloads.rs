//! Files that pages save. The browser writes each in a folder of ours, and it goes to the guest in pieces.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Read};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bytes::Bytes;
use cap_std::fs::Dir;
use serde_json::{Value, json};

use super::command::{Command, Refusal};
use super::framing::frame;
use crate::json::Json;
use crate::units::{KIB, Size};

pub(super) const DEFAULT_CONTEXT: &str = "default";

const PIECE: u64 = 384 * KIB as u64;
const MAX_REMEMBERED: usize = 256;

pub(super) struct Downloads {
    folder: Dir,
    pub max_size: Size,
    /// The latest that have begun.
    begun: VecDeque<Begun>,
}

struct Begun {
    guid: String,
    /// As its page suggests it.
    name: String,
    is_taken: bool,
}

/// A file that is no longer in the folder. It gives the events `Runner.downloaded` that carry it.
pub(super) struct Download {
    file: File,
    guid: String,
    name: String,
    context: String,
    /// `None` once the last piece has been given.
    offset: Option<u64>,
}

/// The browser does not say which context a download is in, so each has a folder, named by its id.
/// `command` is `Browser.setDownloadBehavior`.
pub(super) fn folder_for(command: &Command) -> Result<String, Refusal> {
    const KEY: &str = "browserContextId";
    let Some(id) = command.param::<String>(KEY)? else { return Ok(DEFAULT_CONTEXT.into()) };
    let is_id = (1..=64).contains(&id.len()) && id.bytes().all(|byte| byte.is_ascii_hexdigit());
    if is_id { Ok(id) } else { Err(Refusal::Unreadable(KEY)) }
}

impl Downloads {
    pub(super) fn new(folder: Dir, max_size: Size) -> Self {
        Self { folder, max_size, begun: VecDeque::new() }
    }

    /// `event` has the parameters of `Browser.downloadWillBegin`.
    pub(super) fn begin(&mut self, event: &Value) {
        let text = |key: &str| event[key].as_str().unwrap_or_default().to_owned();
        if self.begun.len() == MAX_REMEMBERED {
            self.begun.pop_front();
        }
        self.begun.push_back(Begun {
            guid: text("guid"),
            name: text("suggestedFilename"),
            is_taken: false,
        });
    }

    /// `None` if it is not there. Several events tell of each, so it may have been taken already.
    pub(super) fn take(&mut self, guid: &str) -> Option<Download> {
        let mut contexts = self
            .folder
            .entries()
            .ok()?
            .flatten()
            .filter_map(|entry| entry.file_name().into_string().ok());
        let (context, file) = contexts.find_map(|context| {
            let path = format!("{context}/{guid}");
            let file = self.folder.open(&path).ok()?.into_std();
            self.folder.remove_file(path).ok()?;
            Some((context, file))
        })?;
        let mut name = guid.to_owned();
        for begun in self.begun.iter_mut().filter(|begun| begun.guid == guid) {
            begun.is_taken = true;
            name.clone_from(&begun.name);
        }
        Some(Download { file, guid: guid.into(), name, context, offset: Some(0) })
    }

    pub(super) fn has_taken(&self, guid: &str) -> bool {
        self.begun.iter().any(|begun| begun.guid == guid && begun.is_taken)
    }
}

impl Iterator for Download {
    type Item = io::Result<Bytes>;

    fn next(&mut self) -> Option<io::Result<Bytes>> {
        let offset = self.offset.take()?;
        let mut data = Vec::new();
        if let Err(error) = (&mut self.file).take(PIECE).read_to_end(&mut data) {
            return Some(Err(error));
        }
        self.offset = (data.len() as u64 == PIECE).then_some(offset + PIECE);
        let data = BASE64_STANDARD.encode(data);
        let params = json!({ "guid": self.guid, "name": self.name, "context": self.context, "offset": offset, "data": data });
        Some(Ok(frame(&Json::of(&json!({ "method": "Runner.downloaded", "params": params })))))
    }
}
