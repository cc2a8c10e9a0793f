//! Approval of a call that a command makes. A script or an agent can run commands too, so they ask
//! as a client would.

use super::{Result, prompt};
use crate::gateway::{Clearance, HeldTool, describe_call};
use crate::guest::Spec;
use crate::json::Json;
use crate::platform;
use crate::protocol::schema::Definition;

pub(super) fn clear(spec: &Spec, tool: &Definition, arguments: Option<&Json>) -> Result<Clearance> {
    if !spec.tools.asks_for(tool) {
        return Ok(Clearance::Unasked);
    } else if !prompt::is_possible() {
        return Ok(Clearance::unanswered("there is no terminal to ask at"));
    }
    let held = HeldTool { guest: spec.sandbox.name.clone(), name: tool.name.clone() };
    let description = match describe_call(&held.guest, &held.name, arguments) {
        Ok(description) => description,
        Err(refused) => return Ok(refused),
    };
    platform::write_stderr(format!("{description}\n\n").as_bytes())?;
    Ok(if prompt::confirm("Run it?")? {
        Clearance::Accepted(held.into())
    } else {
        Clearance::declined()
    })
}
