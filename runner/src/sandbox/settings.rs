//! What one instance of a guest is given.

use std::hash::{Hash, Hasher};
use std::path::PathBuf;
use std::sync::Arc;

use super::{PrivateData, Simulated, Witness};
use crate::grants::{Advice, Grants};
use crate::json::Scratch;
use crate::pipe::PROFILES;
use crate::platform;
use crate::store::artifact::Store;
use crate::units::{GIB, MIB};

const MAX_HANDLES: usize = 1024;

/// Enough for a runtime to start, and to work on a few files.
const MIN_HANDLES: usize = 64;

#[derive(Clone)]
pub(crate) struct Settings {
    /// Its first argument.
    pub name: String,
    /// The capacities of stdin, stdout and stderr.
    pub pipes: [usize; 3],
    /// The most that its memories and tables may take together.
    pub memory: usize,
    /// How many files, streams and other handles it may have open.
    pub max_handles: usize,
    pub max_http_body: u64,
    pub grants: Arc<Grants>,
    /// How the user could grant it more.
    pub advice: Advice,
    /// The most that `data` may hold.
    pub data_quota: u64,
    /// Only a package has any.
    pub data: Option<Arc<PrivateData>>,
    /// Where its browsers keep their files. Only a package has one.
    pub browser_folder: Option<PathBuf>,
    /// Only the guest of a remote server has one.
    pub sign_in: Option<SignIn>,
    /// Where a file's old content is kept while the guest writes over it.
    pub rescue_folder: Option<PathBuf>,
    pub storage: Storage,
    pub simulated: Option<Simulated>,
    pub witness: Option<Witness>,
    /// What runs in place of its code.
    #[cfg(test)]
    pub fake: Option<super::fake::Main>,
}

/// Where a remote server's tokens are kept. A guest on trial has the real ones and not a copy, since
/// using a refresh token may spend it.
#[derive(Clone)]
pub(crate) struct SignIn {
    pub folder: Arc<PrivateData>,
    /// What the user must type to get them.
    pub command: String,
}

/// Where a guest's artifacts go.
#[derive(Clone)]
pub(crate) enum Storage {
    Store(Arc<Store>),
    /// Nowhere, at once, and with the same link every time.
    Discard,
}

impl Storage {
    /// Where the guest's large messages spill to.
    pub(crate) fn scratch(&self) -> Option<Scratch> {
        match self {
            Self::Store(store) => Some(store.scratch()),
            Self::Discard => None,
        }
    }
}

impl Settings {
    /// The default limits, with nothing granted and artifacts discarded.
    pub(crate) fn new(name: &str) -> Self {
        Self {
            name: name.into(),
            pipes: [PROFILES[0].1; 3],
            memory: 256 * MIB,
            max_handles: MAX_HANDLES,
            max_http_body: 64 * MIB as u64,
            grants: Arc::default(),
            advice: Advice::default(),
            data_quota: GIB,
            data: None,
            browser_folder: None,
            sign_in: None,
            rescue_folder: None,
            storage: Storage::Discard,
            simulated: None,
            witness: None,
            #[cfg(test)]
            fake: None,
        }
    }

    /// The machine's time zone as it is now, unless the user has chosen one, or this is the lab.
    pub(crate) fn machine_zone(&self) -> Option<String> {
        (self.simulated.is_none() && !self.grants.has_variable("TZ")).then(platform::time_zone)
    }

    /// Holds all of a guest's `instances` to half of the descriptors that this process may open.
    pub(crate) fn share_descriptors(&mut self, instances: usize) {
        self.max_handles = (platform::file_limit() / 2 / instances).clamp(MIN_HANDLES, MAX_HANDLES);
    }
}

/// Covers all that a user can set, and whose data it has.
impl Hash for Settings {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (&self.name, self.pipes, self.memory, self.max_http_body, &self.grants).hash(state);
        (self.data_quota, self.data.as_ref().map(|data| &data.path)).hash(state);
        self.sign_in.as_ref().map(|sign_in| &sign_in.folder.path).hash(state);
    }
}
