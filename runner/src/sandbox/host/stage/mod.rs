//! Gives other code the files and the responses that a recorded instance had, and nothing real.
//!
//! The files are set out in temporary folders, so that what the code writes it can read again.

mod files;
mod http;
mod roots;

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::sync::Arc;

use parking_lot::Mutex;

use self::roots::{Root, make_roots};
use super::files::private::PrivateData;
use crate::grants::Grants;
use crate::recording::{Origins, Past};
use crate::text;

const MAX_UNRECORDED: usize = 32;

pub(crate) struct Stage {
    past: Arc<Past>,
    roots: Vec<Root>,
    state: Mutex<State>,
    _folder: tempfile::TempDir,
}

#[derive(Default)]
struct State {
    /// How many calls have begun.
    calls: usize,
    origins: Origins,
    /// The numbers of the recorded requests that have been made again.
    repeated: BTreeSet<u64>,
    /// A phrase for each thing that was asked for and never recorded, by its path if it has one.
    /// With it is how often it was.
    unrecorded: BTreeMap<Vec<u8>, (String, u32)>,
}

impl Stage {
    /// Returns the grants that are to take the place of all real ones. `data` is a package's, and empty.
    pub(crate) fn set_up(
        past: Arc<Past>,
        data: Option<&PrivateData>,
    ) -> io::Result<(Arc<Self>, Grants)> {
        let (header, folder) = (&past.header, tempfile::tempdir()?);
        let (roots, folders) = make_roots(header, folder.path(), data)?;
        let mut grants = Grants {
            folders,
            home: header.home.clone(),
            env: header.variables.clone(),
            args: header.arguments.clone(),
            // These only let a request get as far as `respond`. Nothing is sent.
            hosts: header.hosts.iter().filter_map(|rule| rule.parse().ok()).collect(),
            ..Grants::default()
        };
        header.secret_values().for_each(|secret| grants.secrets.add(secret));
        let stage = Arc::new(Self { past, roots, state: Mutex::default(), _folder: folder });
        stage.begin_call(0);
        Ok((stage, grants))
    }

    /// Each completes the sentence "it asked for ...".
    pub(crate) fn unrecorded(&self) -> Vec<String> {
        self.state.lock().unrecorded.values().map(|(what, _)| what.clone()).collect()
    }

    /// What was denied when it was recorded is denied again, and that is no difference.
    pub(super) fn deny(&self, what: String) {
        if !self.past.account.denials.contains(&what) {
            self.lack(what);
        }
    }

    pub(crate) fn lack(&self, what: String) {
        self.state.lock().lack(what.as_bytes(), &what);
    }
}

impl State {
    fn lack(&mut self, key: &[u8], what: &str) {
        if self.unrecorded.len() < MAX_UNRECORDED || self.unrecorded.contains_key(key) {
            let (phrase, times) = self.unrecorded.entry(key.into()).or_default();
            (*phrase, *times) = (text::abridged(what, 300).into(), times.saturating_add(1));
        }
    }
}
