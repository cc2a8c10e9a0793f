//! Real guests, served by the real binary.

mod adding;
mod apps;
mod artifacts;
mod bridging;
mod caching;
mod calls;
mod capabilities;
mod checking;
mod commands;
mod configuration;
#[cfg(unix)]
mod databases;
mod digests;
mod edges;
mod embedding;
mod eras;
mod fetch;
#[cfg(unix)]
mod file_operations;
mod files;
mod folders;
mod granting;
mod held_secrets;
mod history;
mod http;
mod http_edges;
mod importing;
mod installing;
mod lab;
mod large;
mod lifecycle;
mod limits;
mod listing;
mod loading;
mod logging;
mod needs;
mod network;
mod node;
mod overlapping;
mod packages;
mod pictures;
mod pinning;
mod pools;
mod private_data;
mod projects;
#[cfg(unix)]
mod protected_paths;
mod protocol;
mod proxies;
mod pypi;
mod python;
mod released;
mod reloading;
#[cfg(unix)]
mod safe_saving;
mod samples;
mod saved_memory;
mod schemas;
mod sdk;
mod secrets;
#[cfg(unix)]
mod single_files;
mod slides;
mod store;
mod streams;
mod structured;
mod supervision;
mod support;
mod tcp;
mod tokens;
mod toolchains;
mod watching;
