//! The runner's `platform` module without the rest, whose dependencies take minutes for each system.

#[expect(dead_code, unused_imports, reason = "its callers are in the runner")]
#[path = "../../../runner/src/platform/mod.rs"]
mod platform;
