//! Write MCP servers that run as WASI components, or natively.
//!
//! A tool is a plain function. Its doc comment is its description, its arguments and return value
//! are its schemas, and an error that it returns reaches the model as a failed call.
//!
//! ```no_run
//! use guest_sdk::{Result, server, tool};
//!
//! struct Counter {
//!     total: u32,
//! }
//!
//! /// Adds to a running total.
//! #[tool]
//! fn add(counter: &mut Counter, amount: u32) -> Result<u32> {
//!     counter.total = counter.total.checked_add(amount).ok_or("that is too much")?;
//!     Ok(counter.total)
//! }
//!
//! fn main() -> std::io::Result<()> {
//!     server![Counter { total: 0 } => add].refuse_unknown_arguments().run()
//! }
//! ```
//!
//! Build it with `cargo build --release --target wasm32-wasip2`. It answers clients of every revision
//! from 2024-11-05 to 2026-07-28, one call at a time, with no async runtime.
//!
//! | Feature | Gives |
//! |---|---|
//! | `tracing` (default) | `tracing` events on stderr, from `info` up or as `RUST_LOG` says |
//! | `http` | The `http` module: outbound requests |
//! | `image` | `Image`: encoding and downscaling |
//! | `artifacts` | `Artifact`: large results, streamed into the runner's store |

#[cfg(all(target_family = "wasm", not(target_env = "p2")))]
compile_error!("build for wasm32-wasip2");

mod arguments;
#[cfg(feature = "artifacts")]
mod artifact;
mod content;
mod context;
mod entry;
mod folders;
#[cfg(feature = "http")]
pub mod http;
#[cfg(feature = "image")]
mod image;
mod json;
#[cfg(feature = "tracing")]
mod logging;
mod methods;
mod needs;
mod object;
mod output;
mod panics;
mod prompt;
mod questions;
mod resource;
mod rpc;
mod schema;
mod server;
#[cfg(feature = "tls")]
pub mod tls;
mod tool;
mod traffic;
mod wire;

#[cfg(feature = "artifacts")]
pub use artifact::Artifact;
pub use content::Content;
pub use context::{Context, Level};
pub use folders::{Folder, folders};
/// Makes a function a prompt, for [`server!`].
///
/// It is written like a [`tool`](macro@tool), takes the options `name`, `title` and `hidden`, and returns
/// anything that is [`IntoMessages`]. `#[complete(function)]` on an argument suggests values for it: the
/// function gets the state, if the prompt does, and what has been typed. An enum completes itself.
///
/// ```
/// /// Plans a trip.
/// #[guest_sdk::prompt]
/// fn trip(#[complete(cities)] city: &str, days: u32) -> String {
///     format!("Plan {days} days in {city}.")
/// }
///
/// fn cities(typed: &str) -> Vec<String> {
///     ["Paris", "Porto"].into_iter().filter(|it| it.starts_with(typed)).map(Into::into).collect()
/// }
/// ```
pub use guest_sdk_macros::prompt;
/// Makes a function a resource, for [`server!`].
///
/// It is written like a [`prompt`](macro@prompt), also takes the option `media_type`, and returns anything
/// that is [`IntoResource`]. Its arguments are the variables of its URI: `{name}` matches up to a
/// slash, and `{+name}` slashes too.
///
/// ```
/// /// One of the notes.
/// #[guest_sdk::resource("notes://{number}", media_type = "text/markdown")]
/// fn note(notes: &Vec<String>, number: usize) -> Option<String> {
///     notes.get(number).cloned()
/// }
/// ```
pub use guest_sdk_macros::resource;
/// Makes a function a tool, for [`server!`]. It stays an ordinary function, which tests can call.
///
/// | A parameter of type | Is |
/// |---|---|
/// | `&mut Context` | The [call](Context) that is being answered |
/// | Any other reference, except `&str` and `&[T]` | The server's state |
/// | Anything else | An argument. It may have a doc comment, `#[serde]` and `#[schemars]` attributes |
///
/// It returns anything that is [`Output`], or a `Result` of that. The options are `name = ".."`,
/// `title = ".."`, [`hidden`](Tool::hidden), and the hints `read_only`, `destructive`, `idempotent`
/// and `open_world`, each of which may be set `= false`.
///
/// ```
/// /// Greets somebody.
/// #[guest_sdk::tool(read_only)]
/// fn greet(
///     /// Whom to greet; the world by default.
///     name: Option<String>,
/// ) -> String {
///     format!("Hello, {}!", name.as_deref().unwrap_or("world"))
/// }
///
/// assert_eq!(greet(None), "Hello, world!");
/// ```
pub use guest_sdk_macros::tool;
#[cfg(feature = "image")]
pub use image::Image;
pub use output::Output;
pub use prompt::{IntoMessages, Message, Prompt};
pub use resource::{IntoResource, Resource};
pub use server::Server;
pub use tool::Tool;
pub use {schemars, serde, serde_json};

/// Any error. One that a tool returns reaches the model as the text of a failed call.
pub type Error = Box<dyn std::error::Error + Send + Sync>;

/// What a tool returns.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A [`Server`] with the crate's name and version, and these tools, prompts and resources.
///
/// `server![a, b]` keeps nothing between calls, and `server![state => a, b]` keeps `state`.
#[macro_export]
macro_rules! server {
    ($($feature:path),* $(,)?) => {
        $crate::server![() => $($feature),*]
    };
    ($state:expr => $($feature:path),* $(,)?) => {{
        let server = $crate::Server::with_state(env!("CARGO_PKG_NAME"), env!("CARGO_PKG_VERSION"), $state);
        $(let server = <$feature as $crate::__private::Feature<_>>::add_to(server);)*
        server
    }};
}

/// For the macros alone.
#[doc(hidden)]
pub mod __private {
    pub use crate::needs::kinds as needs;

    #[diagnostic::on_unimplemented(message = "`{Self}` does not take this server's state, `{S}`")]
    pub trait Feature<S> {
        fn add_to(server: crate::Server<S>) -> crate::Server<S>;
    }
}
