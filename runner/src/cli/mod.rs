//! The `runner` command.

mod arguments;
mod artifacts;
mod call;
mod check;
mod inspect;
mod list;
mod serve;
mod status;

use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use clap::{Args, CommandFactory, FromArgMatches, Parser, Subcommand};
use tracing::level_filters::LevelFilter;

use crate::config::Options;
use crate::log::Log;
use crate::{platform, text};

/// The exit code when a guest or a tool failed.
const FAILED: u8 = 1;
/// The exit code when the command could not be carried out as given.
const MISUSED: u8 = 2;

/// What is left for the log of the two seconds that shutting down may take.
const LOG_GRACE: Duration = Duration::from_millis(150);

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Runs MCP tool servers as sandboxed WASI components. Every call ends, and says how.
#[derive(Parser)]
#[command(name = "runner", version, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Serve the guests as one MCP server, on stdio or HTTP
    #[command(
        after_help = "Examples:\n  runner serve tools/*.wasm\n  runner serve tools --for files --dir ~/notes --for fetch --allow-host public\n  runner serve --config runner.toml --watch\n  runner serve tools --http 8080"
    )]
    Serve(serve::Serve),
    /// Show the tools that `serve` would publish
    #[command(after_help = "Example:\n  runner list tools")]
    List(list::List),
    /// Call one tool and show its result
    #[command(
        after_help = "Examples:\n  runner call tools/echo.wasm echo text=hello\n  runner call tools/echo.wasm blob '{\"bytes\": 100}'"
    )]
    Call(call::Call),
    /// Show what guests import, what they are granted, and the difference
    #[command(after_help = "Example:\n  runner inspect --config runner.toml")]
    Inspect(inspect::Inspect),
    /// Find out whether a server will hang somebody's app
    #[command(
        after_help = "Example:\n  runner check tools/echo.wasm --call echo --args '{\"text\": \"hi\"}' --report check.html"
    )]
    Check(check::Check),
    /// List or prune the stored results that were too large to send
    #[command(after_help = "Examples:\n  runner artifacts\n  runner artifacts prune --all")]
    Artifacts(artifacts::Artifacts),
}

#[derive(Args)]
struct Guests {
    /// Guests: .wasm files, folders of them, or patterns
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,

    /// Publish tools under their own names, not as GUEST__TOOL
    #[arg(long)]
    no_prefix: bool,

    #[command(flatten)]
    options: Options,
}

/// Runs the `runner` command with this process's arguments and standard streams.
///
/// Threads that cannot be interrupted may still be running when it returns, so exit promptly.
pub fn main() -> ExitCode {
    let matches = Cli::command().get_matches();
    let cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let outcome = match cli.command {
        Command::Serve(serve) => run(serve.guests.options.log(LevelFilter::INFO), serve.run()),
        Command::Inspect(inspect) => inspect.run(),
        Command::List(list) => run(list.guests.options.log(LevelFilter::WARN), list.run()),
        Command::Call(call) => run(call.options.log(LevelFilter::OFF), call.run()),
        Command::Check(check) => check.run(matches.subcommand().map_or(&matches, |(_, own)| own)),
        Command::Artifacts(artifacts) => artifacts.run(),
    };
    ExitCode::from(outcome.unwrap_or_else(|error| {
        if error
            .downcast_ref::<io::Error>()
            .is_none_or(|error| error.kind() != io::ErrorKind::BrokenPipe)
        {
            complain(&error);
        }
        MISUSED
    }))
}

fn run(log: crate::log::Settings, command: impl Future<Output = Result<u8>>) -> Result<u8> {
    let log = Log::install(log)?;
    // I/O is polled every few tasks rather than every 61, since a task may be a guest's slice.
    let runtime =
        tokio::runtime::Builder::new_current_thread().event_interval(7).enable_all().build()?;
    let outcome = runtime.block_on(command);
    // A compilation or a read of the terminal cannot be interrupted, and must not delay the exit.
    runtime.shutdown_background();
    log.flush(LOG_GRACE);
    outcome
}

fn warn(warnings: &[String]) {
    for warning in warnings {
        let _ =
            platform::write_stderr(format!("warning: {}\n", text::printable(warning)).as_bytes());
    }
}

fn no_such_tool(guest: &Path, tool: &str, tools: &[String]) -> Box<dyn std::error::Error> {
    format!("{} has no tool `{tool}`; it has: {}", guest.display(), tools.join(", ")).into()
}

/// Says on stderr why the command failed.
fn complain(error: &dyn std::fmt::Display) {
    let _ = platform::write_stderr(
        format!("error: {}\n", text::printable_lines(&error.to_string())).as_bytes(),
    );
}
