//! What must hold for any input. `cargo xtask fuzz` runs each of these.

#![expect(dead_code, unused_imports, reason = "only parts of the runner's modules are used here")]

#[path = "../../runner/src/backlog.rs"]
mod backlog;
#[path = "../../runner/src/json/mod.rs"]
mod json;
#[path = "../../runner/src/lines/mod.rs"]
mod lines;
#[path = "../../runner/src/picture/mod.rs"]
mod picture;
#[path = "../../runner/src/pipe/mod.rs"]
mod pipe;
#[path = "../../runner/src/platform/mod.rs"]
mod platform;
#[path = "../../runner/src/protocol/mod.rs"]
mod protocol;
#[path = "../../runner/src/text.rs"]
mod text;
#[path = "../../runner/src/units.rs"]
mod units;

#[path = "../../runner/src/gateway"]
mod gateway {
    mod method;
    pub(crate) mod reply {
        mod blocks;
        mod elements;
        pub(crate) mod offload;
        mod pictures;
        mod structured;
    }

    pub(crate) use method::Method;
}

#[path = "../../runner/src/recording"]
mod recording {
    mod account;
    mod conversation;
    mod entry;
    pub(crate) mod file;
    mod header;
    mod origins;
    mod past;
    pub(crate) mod wire;

    pub(crate) use entry::Entry;
    pub(crate) use file::Recording;
    pub(crate) use past::Past;
}

#[path = "../../runner/src/store"]
mod store {
    pub(crate) mod artifact;
}

mod messages;
mod pipes;
mod recordings;
mod results;

pub use messages::{drain, envelope, framer};
pub use pipes::{Step, pipe};
pub use recordings::recording;
pub use results::{Large, names, rewriter};
