//! The guest that stands for a remote server. It speaks MCP on stdio to the runner, and over HTTP to
//! the server, so whatever a stranger sends is parsed in the sandbox.
//!
//! The runner decides which era is spoken, as it does with any guest. This carries its messages.

mod account;
mod exchange;
mod host;
mod inbox;
mod legacy;
mod message;
mod modern;
mod oauth;
mod relay;
mod secrets;
mod server;
mod settings;
mod signing_in;
mod trouble;
mod wasi_http;
mod web;

use std::process::ExitCode;
use std::rc::Rc;

use futures::FutureExt;

use crate::server::Server;
use crate::settings::{Command, Settings};

fn main() -> ExitCode {
    let (command, settings) = Settings::read();
    let server = Rc::new(Server::new(settings));
    wstd::runtime::block_on(async {
        let outcome = match command {
            Command::Serve => relay::run(server).map(Ok).await,
            Command::Login => signing_in::login(&server).await,
            Command::Logout => signing_in::logout(&server).await,
        };
        // Tasks that are still waiting would keep the reactor running.
        match outcome {
            Ok(()) => std::process::exit(0),
            Err(trouble) => {
                eprintln!("The runner {trouble}.");
                std::process::exit(1)
            }
        }
    })
}
