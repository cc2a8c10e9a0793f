//! A guest that is ready for the lab.

use std::fmt;
use std::sync::Arc;

use crate::sandbox::{PrivateData, Program};

/// A compiled guest. Clones share its code, and every run gets a fresh instance of it.
#[derive(Clone)]
pub struct Guest {
    pub(crate) name: String,
    pub(crate) program: Program,
    /// For a package, the data that holds its bytecode.
    pub(super) warm: Option<Arc<PrivateData>>,
}

impl fmt::Debug for Guest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Guest").field("name", &self.name).finish_non_exhaustive()
    }
}
