//! Uses the host's artifact interface.

use std::io::{self, Write};

use guest_sdk::{Artifact, Content, Server, Tool};
use serde_json::{Map, Value};

fn main() -> io::Result<()> {
    let number = |arguments: &Map<String, Value>, key| {
        arguments.get(key).and_then(Value::as_u64).unwrap_or(0)
    };
    let store = Tool::new("store", "Stores that many megabytes.", move |_, _, arguments| {
        let mut artifact = Artifact::create("../../odd\nname", "text/plain")?;
        let block = b"0123456789".repeat(100_000);
        (0..number(&arguments, "mb")).try_for_each(|_| artifact.write_all(&block))?;
        assert_eq!(number(&arguments, "trap"), 0);
        Ok(artifact.finish()?)
    });
    let open =
        Tool::new("open", "Opens that many at once, and drops them.", move |_, _, arguments| {
            let open =
                (0..number(&arguments, "count")).map(|_| Artifact::create("x", "text/plain"));
            Ok(Content::text(open.collect::<io::Result<Vec<_>>>()?.len().to_string()))
        });
    Server::new("stores", "0").tool(store).tool(open).run()
}
