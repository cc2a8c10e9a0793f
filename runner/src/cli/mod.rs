//! The `runner` command.

mod add;
mod approval;
mod arguments;
mod artifacts;
mod bake;
mod browser;
mod call;
mod check;
mod clean;
mod doctor;
mod grant;
mod import;
mod import_report;
mod inspect;
mod install;
mod invocation;
mod list;
mod log;
mod login;
mod needs;
mod outcome;
mod precompile;
mod progress;
mod project;
mod projects;
mod prompt;
mod remove;
mod replay;
mod review;
mod run;
mod secret;
mod serve;
mod served;
mod status;
mod trial;
mod update;
mod usage;

use std::io;
use std::process::ExitCode;
use std::time::Duration;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use tokio::runtime::Builder;
use tracing::level_filters::LevelFilter;

use self::outcome::{
    FAILED, MISUSED, Result, complain, no_such_tool, say, warn, warn_at_length, warn_of_variables,
};
use crate::flags::Guests;
use crate::telemetry::log::Log;

/// What is left for the log of the two seconds that shutting down may take.
const LOG_GRACE: Duration = Duration::from_millis(150);

/// Runs MCP tool servers as sandboxed WASI components. Every call ends, and says how.
#[derive(Parser)]
#[command(name = "runner", version, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

// Deferred, since describing every command's flags would be a sixth of the work of starting.
// The structs of flags have no doc comments, as one would then replace its command's summary.
#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// Move a client's Node.js, Python and remote servers into the sandbox, or back
    #[command(
        after_help = "Examples:\n  runner import --client claude-desktop\n  runner import --client claude-desktop --apply\n  runner import --client claude-desktop --undo\n  runner import --client claude-code --project"
    )]
    Import(import::Import),
    /// Add a package, a URL or a .wasm file to your guests, and show its tools
    #[command(
        after_help = "Examples:\n  runner add npm:@modelcontextprotocol/server-memory\n  runner add pypi:mcp-server-time\n  runner add npm:@modelcontextprotocol/server-filesystem --name notes --dir-rw ~/notes\n  runner add https://mcp.linear.app/mcp\n  runner add tools/fetch.wasm --allow-host public"
    )]
    Add(add::Add),
    /// Take a guest out of your guests
    #[command(
        after_help = "Examples:\n  runner remove memory\n  runner remove memory --delete-data"
    )]
    Remove(remove::Remove),
    /// Move your guests on to their latest versions
    #[command(after_help = "Examples:\n  runner update\n  runner update memory")]
    Update(update::Update),
    /// Give a guest more, or change its limits; a running `serve` takes that up
    #[command(
        after_help = "Examples:\n  runner grant github --allow-host api.github.com\n  runner grant files --dir-rw '${project}'"
    )]
    Grant(grant::Change),
    /// Take settings away from a guest; a running `serve` stops it at once
    #[command(
        after_help = "Examples:\n  runner revoke fetch --allow-host docs.rs\n  runner revoke github --env GITHUB_TOKEN"
    )]
    Revoke(grant::Change),
    /// Change a guest's key or password
    #[command(after_help = "Example:\n  runner secret set github GITHUB_TOKEN")]
    Secret(secret::Secret),
    /// Sign in to a remote server, in your browser
    #[command(after_help = "Examples:\n  runner login linear\n  runner login linear --token team")]
    Login(login::Login),
    /// Delete the sign-in to a remote server, and have it revoked
    #[command(after_help = "Example:\n  runner logout linear")]
    Logout(login::Login),
    /// Run a guest's own command here, with its grants and its data, as for signing in
    #[command(after_help = "Example:\n  runner run gmail -- auth")]
    Run(run::Run),
    /// Clear what a guest's browser has kept
    #[command(after_help = "Example:\n  runner browser clear playwright")]
    Browser(browser::Browser),
    /// Show each guest's version, grants and last use, and check this machine
    #[command(after_help = "Examples:\n  runner status\n  runner status github")]
    Status(status::Status),
    /// Show the calls that your guests have been given
    #[command(after_help = "Examples:\n  runner log\n  runner log github --failed --since 1day")]
    Log(log::Log),
    /// Serve the guests as one MCP server, on stdio or HTTP
    #[command(
        after_help = "Examples:\n  runner serve\n  runner serve npm:@modelcontextprotocol/server-memory\n  runner serve tools/*.wasm\n  runner serve tools --for files --dir ~/notes --for fetch --allow-host public\n  runner serve --config runner.toml --watch\n  runner serve tools --http 8080"
    )]
    Serve(Box<serve::Serve>),
    /// Fetch your guests' locked packages into a folder, as for a container image
    #[command(after_help = "Example:\n  runner bake --config runner.toml image/opt/runner")]
    Bake(bake::Bake),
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
    /// Run a recording again, or give its calls to other code
    #[command(
        after_help = "Examples:\n  runner replay bug.runner-recording\n  runner replay bug.runner-recording --inspect\n  runner replay bug.runner-recording --against npm:./fixed"
    )]
    Replay(replay::Replay),
    /// List or prune the stored results that were too large to send
    #[command(after_help = "Examples:\n  runner artifacts\n  runner artifacts prune --all")]
    Artifacts(artifacts::Artifacts),
    /// Show what takes room on the disk, and delete all that can be made again
    #[command(
        after_help = "Examples:\n  runner clean --dry-run\n  runner clean --unused\n  runner clean"
    )]
    Clean(clean::Clean),
    /// Write a new project with a tool, a test and a README
    #[command(
        after_help = "Examples:\n  runner new greeter\n  runner new greeter --lang typescript"
    )]
    New(project::New),
    /// Compile a Rust, Go, Python or TypeScript project to NAME.wasm
    #[command(
        after_help = "Examples:\n  runner build\n  runner build greeter --out tools/greeter.wasm"
    )]
    Build(project::Build),
    /// Write the sample tools into a folder: files, fetch, slides and echo
    #[command(after_help = "Example:\n  runner samples ~/tools")]
    Samples(project::Samples),
    /// Add the runner to an MCP client's configuration
    #[command(
        after_help = "Example:\n  runner install --client cursor ~/tools --for files --dir ~/notes"
    )]
    Install(install::Install),
    /// Remove the runner from an MCP client's configuration
    #[command(after_help = "Example:\n  runner uninstall --client cursor")]
    Uninstall(install::Place),
    /// Print a script that completes this command in a shell
    #[command(
        after_help = "Example:\n  runner completions bash > ~/.local/share/bash-completion/completions/runner"
    )]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
    #[command(hide = true)]
    Precompile(precompile::Precompile),
}

/// Runs the `runner` command with this process's arguments and standard streams.
///
/// Threads that cannot be interrupted may still be running when it returns, so exit promptly.
pub fn main() -> ExitCode {
    crate::sandbox::allow_compiler_process();
    let matches = Cli::command().get_matches();
    let cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let own = matches.subcommand().map_or(&matches, |(_, own)| own);
    let outcome = match cli.command {
        Command::Add(add) => {
            let packages = add.config.folders.packages();
            run(add.config.log(LevelFilter::WARN), add.run()).inspect(|_| clean::prune(&packages))
        }
        Command::Import(import) => run(import.config.log(LevelFilter::OFF), import.run()),
        Command::Grant(change) => run(change.config.log(LevelFilter::OFF), change.grant()),
        Command::Revoke(change) => run(change.config.log(LevelFilter::OFF), change.revoke()),
        Command::Status(status) => run(status.config.log(LevelFilter::OFF), status.run()),
        Command::Secret(secret) => secret.run(),
        Command::Login(login) => run(login.config.log(LevelFilter::OFF), login.login()),
        Command::Logout(login) => run(login.config.log(LevelFilter::OFF), login.logout()),
        Command::Run(command) => run(command.config.log(LevelFilter::WARN), command.run()),
        Command::Browser(browser) => browser.run(),
        Command::Log(log) => log.run(),
        Command::Remove(remove) => remove.run(),
        Command::Update(update) => {
            let packages = update.config.folders.packages();
            let outcome = run(update.config.log(LevelFilter::WARN), update.run());
            outcome.inspect(|_| clean::prune(&packages))
        }
        Command::Serve(serve) => {
            run_on(serve.runtime(), serve.served.guests.config.log(LevelFilter::INFO), serve.run())
        }
        Command::Bake(bake) => bake.run(),
        Command::Inspect(inspect) => inspect.run(),
        Command::List(list) => run(list.guests.config.log(LevelFilter::WARN), list.run()),
        Command::Call(call) => run(call.config.log(LevelFilter::OFF), call.run()),
        Command::Check(check) => check.run(own),
        Command::Replay(replay) => replay.run(),
        Command::Artifacts(artifacts) => artifacts.run(),
        Command::Clean(clean) => clean.run(),
        Command::Precompile(precompile) => precompile.run(),
        Command::New(new) => new.run(),
        Command::Build(build) => build.run(),
        Command::Samples(samples) => samples.run(),
        Command::Install(install) => run(
            crate::telemetry::log::Settings {
                level: LevelFilter::WARN,
                format: crate::telemetry::log::Format::Text,
                dir: None,
            },
            install.run(own),
        ),
        Command::Uninstall(place) => place.uninstall(),
        Command::Completions { shell } => complete(shell),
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

fn run(
    log: crate::telemetry::log::Settings,
    command: impl Future<Output = Result<u8>>,
) -> Result<u8> {
    run_on(Builder::new_current_thread(), log, command)
}

fn run_on(
    mut runtime: Builder,
    log: crate::telemetry::log::Settings,
    command: impl Future<Output = Result<u8>>,
) -> Result<u8> {
    let log = Log::install(log)?;
    // I/O is polled every few tasks rather than every 61, since a task may be a guest's slice.
    let runtime = runtime.event_interval(7).enable_all().build()?;
    let outcome = runtime.block_on(command);
    // A compilation or a read of the terminal cannot be interrupted, and must not delay the exit.
    runtime.shutdown_background();
    log.flush(LOG_GRACE);
    outcome
}

fn complete(shell: clap_complete::Shell) -> Result<u8> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "runner", &mut script);
    Ok(io::Write::write_all(&mut io::stdout(), &script).map(|()| 0)?)
}
