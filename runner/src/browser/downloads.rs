//! Files that pages save. The browser writes each in a folder of ours, and it goes to the guest in pieces.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Read};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bytes::Bytes;
use cap_std::fs::Dir;
use serde_json::{Value, json};

use super::framing::frame;
use crate::json::Json;
use crate::units::{KIB, Size};

const PIECE: u64 = 384 * KIB as u64;
const MAX_REMEMBERED: usize = 256;

pub(super) struct Downloads {
    folder: Dir,
    pub max_size: Size,
    /// The ids of the latest that have begun, each with the name that its page suggests.
    names: VecDeque<(String, String)>,
}

/// A file that is no longer in the folder. It gives the events `Runner.downloaded` that carry it.
pub(super) struct Download {
    file: File,
    guid: String,
    name: String,
    /// `None` once the last piece has been given.
    offset: Option<u64>,
}

impl Downloads {
    pub(super) fn new(folder: Dir, max_size: Size) -> Self {
        Self { folder, max_size, names: VecDeque::new() }
    }

    /// `event` has the parameters of `Browser.downloadWillBegin`.
    pub(super) fn begin(&mut self, event: &Value) {
        if self.names.len() == MAX_REMEMBERED {
            self.names.pop_front();
        }
        let text = |key: &str| event[key].as_str().unwrap_or_default().to_owned();
        self.names.push_back((text("guid"), text("suggestedFilename")));
    }

    /// `None` if it has been taken already, as when two sessions hear of it.
    pub(super) fn take(&mut self, guid: &str) -> Option<Download> {
        let file = self.folder.open(guid).ok()?.into_std();
        self.folder.remove_file(guid).ok()?;
        let known = self.names.iter().find(|(own, _)| own == guid);
        let name = known.map_or(guid, |(_, name)| name).into();
        Some(Download { file, guid: guid.into(), name, offset: Some(0) })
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
        let params =
            json!({ "guid": self.guid, "name": self.name, "offset": offset, "data": data });
        Some(Ok(frame(&Json::of(&json!({ "method": "Runner.downloaded", "params": params })))))
    }
}
