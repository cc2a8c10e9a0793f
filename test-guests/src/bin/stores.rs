//! Uses the host's artifact interface.

use std::io::{self, Write};

use guest_sdk::{Artifact, Content, server, tool};

fn main() -> io::Result<()> {
    server![store, open].run()
}

/// Stores that many megabytes.
#[tool]
fn store(mb: u64, trap: Option<u64>) -> io::Result<Content> {
    let mut artifact = Artifact::create("../../odd\nname", "text/plain")?;
    let block = b"0123456789".repeat(100_000);
    (0..mb).try_for_each(|_| artifact.write_all(&block))?;
    assert_eq!(trap, None);
    artifact.finish()
}

/// Opens that many at once, and drops them.
#[tool]
fn open(count: u64) -> io::Result<String> {
    let open = (0..count).map(|_| Artifact::create("x", "text/plain"));
    Ok(open.collect::<io::Result<Vec<_>>>()?.len().to_string())
}
