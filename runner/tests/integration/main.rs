//! Real guests, served by the real binary.

#![cfg_attr(
    not(target_os = "linux"),
    allow(dead_code, unused_imports, reason = "they serve tests that need Linux")
)]

mod adding;
mod approval;
mod apps;
mod artifacts;
mod bridging;
#[cfg(unix)]
mod browser;
mod caching;
#[cfg(target_os = "linux")]
mod callbacks;
mod caller_rules;
mod calls;
mod capabilities;
mod checking;
#[cfg(target_os = "linux")]
mod chromium;
mod commands;
mod configuration;
#[cfg(unix)]
mod databases;
mod deploying;
mod digests;
mod disk;
mod doctor;
mod edges;
mod embedding;
mod eras;
mod every_command;
mod fetch;
#[cfg(unix)]
mod file_operations;
mod files;
mod first_starts;
mod folders;
mod granting;
mod held_secrets;
mod history;
mod http;
mod http_edges;
mod import_grants;
mod import_projects;
mod importing;
mod installing;
#[cfg(target_os = "linux")]
mod killed_commands;
mod lab;
mod lacks;
mod large;
mod lifecycle;
mod limits;
mod listed_secrets;
mod listing;
mod loading;
mod local_servers;
mod logging;
mod needs;
mod network;
mod node;
mod oauth;
mod overlapping;
mod package_managers;
mod package_versions;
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
mod python_extensions;
mod python_layer;
mod python_libraries;
mod python_missing;
mod python_threads;
mod recording;
mod released;
mod reloading;
#[cfg(unix)]
mod remote_servers;
mod replaying;
mod replaying_against;
mod roots;
mod safe_saving;
mod samples;
mod saved_memory;
mod schemas;
mod sdk;
mod secrets;
#[cfg(unix)]
#[cfg(target_os = "linux")]
mod signing_in;
mod single_files;
mod slides;
mod store;
mod streams;
mod structured;
mod supervision;
mod support;
mod tcp;
mod time_zones;
#[cfg(unix)]
mod tls;
mod tokens;
mod tool_search;
mod toolchains;
mod traces;
mod updating;
mod watching;
mod websockets;
