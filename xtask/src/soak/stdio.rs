//! One client that keeps many calls in flight.

use std::collections::{HashMap, HashSet};

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::job::{Job, Twist};
use super::{Levels, Rig, SAMPLES};
use crate::client::Client;

const IN_FLIGHT: usize = 32;

pub(super) fn soak(rig: &Rig, calls: u64, seed: u64) -> Result<Levels> {
    let mut client = Client::connect(&mut rig.serve())?;
    client.request("tools/list", json!({}))?;
    let mut levels = Levels { pid: client.server.id(), samples: Vec::new() };
    let (mut open, mut cancelled) = (HashMap::<u64, Job>::new(), HashSet::new());
    for number in 1..=calls {
        let job = Job::new(seed, number);
        let id =
            client.send("tools/call", json!({ "name": job.tool, "arguments": job.arguments }))?;
        if job.twist == Twist::Reload {
            rig.reload(number)?;
        }
        if job.twist == Twist::Cancel {
            client.cancel(id)?;
            cancelled.insert(id);
        } else {
            open.insert(id, job);
        }
        while open.len() >= if number == calls { 1 } else { IN_FLIGHT } {
            let message = client.message()?;
            // A cancel may cross its answer, but no request gets two.
            if let Some(id) = message["id"].as_u64().filter(|id| !cancelled.remove(id)) {
                open.remove(&id)
                    .with_context(|| format!("nobody is waiting for {message}"))?
                    .check(&message)?;
            }
        }
        if number.is_multiple_of(calls / SAMPLES) {
            levels.sample()?;
        }
    }
    client.server.stdin = None;
    while let Ok(message) = client.message() {
        ensure!(
            message["id"].as_u64().is_none_or(|id| cancelled.remove(&id)),
            "nobody is waiting for {message}"
        );
    }
    ensure!(client.server.wait()?.success());
    Ok(levels)
}
