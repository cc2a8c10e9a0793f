//! Files for a page's forms. The guest reads each under its own grants, and sends it here in pieces.

use std::collections::HashMap;
use std::io::Write;
use std::path::PathBuf;
use std::time::{Duration, UNIX_EPOCH};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use cap_std::fs::{Dir, OpenOptions};
use serde::de::DeserializeOwned;

use super::command::{Command, Refusal};
use crate::units::{KIB, Size};

/// Adds `data` to the upload with that `number`. It is not answered, unless it is refused.
pub(super) const ADD_TO_UPLOAD: &str = "Runner.addToUpload";

/// What each file counts for besides its length, so that their number is bounded.
const FILE_COST: u64 = 64 * KIB as u64;

/// A page may read a file at any time, so all are kept until the browser ends.
pub(super) struct Uploads {
    folder: Dir,
    path: PathBuf,
    /// By their numbers, each within `folder`.
    files: HashMap<u32, PathBuf>,
    used: u64,
    quota: Size,
}

impl Uploads {
    pub(super) fn new(folder: Dir, path: PathBuf, quota: Size) -> Self {
        Self { folder, path, files: HashMap::new(), used: 0, quota }
    }

    pub(super) fn path(&self, number: u32) -> Option<String> {
        Some(self.path.join(self.files.get(&number)?).to_string_lossy().into())
    }

    /// An upload that fails is forgotten, so no page is given part of a file.
    pub(super) fn add(&mut self, command: &Command) -> Result<(), Refusal> {
        let number = required(command, "number")?;
        let earlier = self.files.remove(&number);
        let is_first = required::<u64>(command, "offset")? == 0;
        let data = BASE64_STANDARD.decode(required::<String>(command, "data")?);
        let data = data.map_err(|_| Refusal::Unreadable("data"))?;
        let used = self.used + data.len() as u64 + if is_first { FILE_COST } else { 0 };
        if used > self.quota.0 {
            let quota = self.quota;
            return Err(Refusal::Upload(format!(
                "its uploads would pass {quota}; close the browser, or raise --data-quota"
            )));
        }
        self.used = used;
        let file = match earlier {
            None if is_first => place_for(number, &required::<String>(command, "name")?)?,
            Some(file) if !is_first => file,
            _ => return Err(Refusal::Unreadable("offset")),
        };
        let modified = UNIX_EPOCH + Duration::from_millis(required(command, "modified")?);
        let written = self.folder.create_dir_all(number.to_string()).and_then(|()| {
            let options = OpenOptions::new().append(true).create_new(is_first).clone();
            let mut opened = self.folder.open_with(&file, &options)?.into_std();
            opened.write_all(&data)?;
            opened.set_modified(modified)
        });
        written.map_err(|error| Refusal::Upload(format!("the file cannot be kept: {error}")))?;
        self.files.insert(number, file);
        Ok(())
    }
}

fn required<T: DeserializeOwned>(command: &Command, key: &'static str) -> Result<T, Refusal> {
    command.param(key)?.ok_or(Refusal::Unreadable(key))
}

/// Each has a folder of its own, since the page sees its name.
fn place_for(number: u32, name: &str) -> Result<PathBuf, Refusal> {
    if ["", ".", ".."].contains(&name) || name.contains(['/', '\0']) {
        return Err(Refusal::Unreadable("name"));
    }
    Ok(PathBuf::from(number.to_string()).join(name))
}
