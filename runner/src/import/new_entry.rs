//! What a client's entry is changed to, so that it starts its guest.

use std::path::Path;

use serde_json::{Map, Value};

use super::candidate::Candidate;
use super::request::Request;
use crate::clients::Client;
use crate::config::{BadValue, expand_home, own_file, with_tilde};

/// A merge patch for the entry. `config` is the `runner.toml` that has the guest.
pub(super) fn changes(
    request: &Request<'_>,
    candidate: &Candidate,
    config: &Path,
) -> Result<Value, BadValue> {
    let server = &candidate.server;
    let mut members = server.starting(&command(request)?, &arguments(request, candidate, config)?);
    members.extend(server.made_local());
    if server.is_remote()
        && server.client == Client::Codex
        && !candidate.passed_variables().is_empty()
    {
        members.insert("env_vars".into(), candidate.passed_variables().into());
    }
    let old = server.member(server.variables_key());
    let changed = candidate
        .entry_variables
        .iter()
        .filter(|(name, value)| value.is_some() || !old[name].is_null());
    let variables: Map<_, _> =
        changed.map(|(name, value)| (name.clone(), value.clone().into())).collect();
    if !variables.is_empty() {
        members.insert(server.variables_key().into(), variables.into());
    }
    // Its paths have been made whole, and the folder that the runner starts in is the project.
    if !server.member("cwd").is_null() {
        members.insert("cwd".into(), Value::Null);
    }
    Ok(server.patch(members))
}

fn command(request: &Request<'_>) -> Result<String, BadValue> {
    if request.is_shared {
        return Ok("runner".into());
    }
    let path = with_tilde(request.command.as_ref())?;
    Ok(match request.client.home_variable().zip(path.strip_prefix('~')) {
        Some((home, rest)) => format!("{home}{rest}"),
        None => request.command.clone(),
    })
}

/// With the flags for our own folders, since the client may not pass on our environment.
fn arguments(
    request: &Request<'_>,
    candidate: &Candidate,
    config: &Path,
) -> Result<Vec<String>, BadValue> {
    let portable =
        |path: &Path| with_tilde(&std::path::absolute(expand_home(path)).map_err(BadValue::Path)?);
    let project = request.project.as_deref().map(dunce::simplified);
    let in_project =
        project.filter(|_| request.is_shared).and_then(|root| config.strip_prefix(root).ok());
    let is_usual =
        own_file().as_deref() == Some(config) && std::env::var_os("XDG_CONFIG_HOME").is_none();
    let config = match in_project {
        Some(inside) => Some(format!("./{}", inside.to_string_lossy().replace('\\', "/"))),
        None if is_usual => None,
        None => Some(portable(config)?),
    };
    let project_dir = match (request.client.project_variable(), project) {
        _ if !candidate.uses_project && in_project.is_none() => None,
        (Some(variable), _) => Some(variable.into()),
        (None, Some(root)) if !request.client.has_projects() => Some(portable(root)?),
        (None, _) => None,
    };
    let mut words =
        Vec::from(["serve", "--guest", &candidate.guest, "--no-prefix"].map(String::from));
    let folders = &request.config.folders;
    let data_dir =
        folders.data_dir.clone().or(folders.moved_data_dir().filter(|_| !request.is_shared));
    for (flag, value) in [
        ("--config", config),
        ("--project-dir", project_dir),
        ("--data-dir", data_dir.as_deref().map(portable).transpose()?),
        ("--cache-dir", folders.cache.cache_dir.as_deref().map(portable).transpose()?),
        (
            "--artifact-dir",
            request.config.artifact_dir.artifact_dir.as_deref().map(portable).transpose()?,
        ),
    ] {
        words.extend(value.into_iter().flat_map(|value| [flag.into(), value]));
    }
    Ok(words)
}
