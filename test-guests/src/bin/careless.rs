//! Does what authors do without thinking, on guest-sdk.

use guest_sdk::{Context, server, tool};

fn main() -> std::io::Result<()> {
    server![chatter, crash, toil].run()
}

/// Prints and logs.
#[tool]
fn chatter() -> &'static str {
    println!("a whole line");
    print!("half of one");
    tracing::info!(count = 3, "traced");
    tracing::debug!("too fine");
    "done"
}

/// Panics.
#[tool]
fn crash(index: usize) -> u8 {
    [1, 2, 3][index]
}

/// Works until it is cancelled.
#[tool]
fn toil(context: &mut Context) {
    context.progress(1, None, "");
    while !context.is_cancelled() {}
    eprintln!("gave up");
}
