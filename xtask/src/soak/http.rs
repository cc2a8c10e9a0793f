//! Several clients of both eras, some of which vanish.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::job::{Job, Twist};
use super::{Levels, Rig, SAMPLES};
use crate::http::{Connection, Server};

const CLIENTS: usize = 8;

pub(super) fn soak(rig: &Rig, calls: u64, seed: u64) -> Result<Levels> {
    let server = Server::runner(rig.serve().arg("--max-sessions=64"))?;
    let (levels, taken) =
        (Mutex::new(Levels { pid: server.child.id(), samples: Vec::new() }), AtomicU64::new(0));
    let client = |is_legacy: bool| -> Result<()> {
        let (mut connection, mut session) = connect(server.port, is_legacy)?;
        loop {
            let number = taken.fetch_add(1, Relaxed) + 1;
            if number > calls {
                return Ok(());
            } else if number.is_multiple_of(calls / SAMPLES) {
                levels.lock().ok().context("a client failed")?.sample()?;
            }
            let job = Job::new(!seed, number);
            let params = json!({ "name": job.tool, "arguments": job.arguments });
            // A legacy call outlives its client, so one that would never end is made the modern way.
            match session.as_ref().filter(|_| job.tool != "naps__tick") {
                Some(header) => connection.post(header, &json!({ "jsonrpc": "2.0", "id": number, "method": "tools/call", "params": params }))?,
                None => connection.begin_call(number, job.tool, job.arguments.clone())?,
            }
            if job.twist == Twist::Cancel {
                (connection, session) = connect(server.port, is_legacy)?;
                continue;
            } else if job.twist == Twist::Reload {
                rig.reload(number)?;
            }
            let response = connection.receive()?;
            // A session that is idle for a moment may make way for those that were abandoned.
            if connection.head.starts_with("http/1.1 404") {
                (connection, session) = connect(server.port, is_legacy)?;
                continue;
            }
            ensure!(response["id"] == number, "{response}");
            job.check(&response)?;
        }
    };
    std::thread::scope(|scope| {
        let clients: Vec<_> =
            (0..CLIENTS).map(|index| scope.spawn(move || client(index % 2 == 0))).collect();
        clients.into_iter().try_for_each(|it| it.join().expect("a client does not panic"))
    })?;
    levels.into_inner().ok().context("a client failed")
}

/// Returns the header of its session too, if it has one.
fn connect(port: u16, is_legacy: bool) -> Result<(Connection, Option<String>)> {
    let mut connection = Connection::open(port)?;
    if is_legacy {
        connection.post("", &json!({ "jsonrpc": "2.0", "id": 0, "method": "initialize", "params": { "protocolVersion": "2025-11-25" } }))?;
        connection.receive()?;
    }
    let session = connection.header("mcp-session-id").map(|id| format!("mcp-session-id: {id}\r\n"));
    Ok((connection, session))
}
