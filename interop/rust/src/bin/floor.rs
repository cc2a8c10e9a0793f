//! The least that a native server can do: read a line, parse it, and write the answer.

use std::io::{self, BufRead, Write};

use anyhow::Result;
use serde_json::{Value, json};

fn main() -> Result<()> {
    for line in io::stdin().lock().lines() {
        let mut request: Value = line?.parse()?;
        let arguments = request["params"]["arguments"].take();
        let text = match (request["params"]["name"].as_str(), arguments["bytes"].as_u64()) {
            _ if request["id"].is_null() => continue,
            (Some("blob"), Some(bytes)) => "abcdefghijklmnopqrstuvwxyz"
                .repeat(bytes as usize / 26 + 1)[..bytes as usize]
                .into(),
            (Some("flood"), _) => {
                let block = vec![b'x'; 1 << 20];
                (0..arguments["times"].as_u64().unwrap_or(0) >> 20)
                    .try_for_each(|_| io::stderr().write_all(&block))?;
                "done".into()
            }
            _ => arguments["text"].clone(),
        };
        let mut reply = json!({ "jsonrpc": "2.0", "id": request["id"], "result": { "content": [{ "type": "text" }] } });
        reply["result"]["content"][0]["text"] = text;
        let mut line = serde_json::to_vec(&reply)?;
        line.push(b'\n');
        io::stdout().write_all(&line)?;
    }
    Ok(())
}
