//! What must hold for any input. `cargo xtask fuzz` runs each of these.

#![expect(dead_code, unused_imports, reason = "only parts of the runner's modules are used here")]

#[path = "../../runner/src/artifact/mod.rs"]
mod artifact;
#[path = "../../runner/src/backlog.rs"]
mod backlog;
#[path = "../../runner/src/json/mod.rs"]
mod json;
#[path = "../../runner/src/pipe/mod.rs"]
mod pipe;
#[path = "../../runner/src/platform/mod.rs"]
mod platform;
#[path = "../../runner/src/protocol/mod.rs"]
mod protocol;
#[path = "../../runner/src/stream/mod.rs"]
mod stream;
#[path = "../../runner/src/text.rs"]
mod text;
#[path = "../../runner/src/units.rs"]
mod units;

#[path = "../../runner/src/gateway"]
mod gateway {
    pub(crate) mod names;
    pub(crate) mod offload;
    mod subject;

    pub(crate) use subject::Subject;
}

mod lines;
mod pipes;
mod results;

pub use lines::{drain, envelope, framer};
pub use pipes::{Step, pipe};
pub use results::{Large, names, rewriter};
