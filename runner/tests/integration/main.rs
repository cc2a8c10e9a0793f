//! Real guests, served by the real binary.

mod artifacts;
mod caching;
mod calls;
mod checking;
mod commands;
mod digests;
mod eras;
mod fetch;
mod files;
mod lab;
mod large;
mod lifecycle;
mod listing;
mod loading;
mod logging;
mod samples;
mod streams;
mod supervision;
mod support;
