//! Real guests, served by the real binary.

mod artifacts;
mod caching;
mod calls;
mod commands;
mod eras;
mod large;
mod lifecycle;
mod listing;
mod loading;
mod logging;
mod samples;
mod streams;
mod supervision;
mod support;
