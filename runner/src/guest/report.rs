//! News of a guest that concerns no one call.

use enum_map::EnumMap;

use crate::protocol::List;
use crate::protocol::schema::Definition;
use crate::supervisor::{Failure, Notice, Profile};

pub(crate) enum Report {
    /// Its file has been read, and there is no listing to trust. This is what the cache knows of it.
    Starting(Profile),
    /// A slow step in getting its code has begun, such as "fetching zod".
    Preparing(String),
    Compiling,
    /// `denied` has the names of the tools that its filter took out of the lists.
    Listed {
        profile: Profile,
        lists: EnumMap<List, Vec<Definition>>,
        denied: Vec<String>,
    },
    Notice(Notice),
    Failed(Failure),
    /// It has not started on trial, but might with its real data.
    NeedsItsData,
}
