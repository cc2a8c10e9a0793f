//! Real guests, served by the real binary.

mod artifacts;
mod caching;
mod calls;
mod checking;
mod commands;
mod configuration;
mod digests;
mod eras;
mod fetch;
mod files;
mod folders;
mod lab;
mod large;
mod lifecycle;
mod limits;
mod listing;
mod loading;
mod logging;
mod network;
mod pools;
mod samples;
mod secrets;
mod streams;
mod supervision;
mod support;
mod watching;
