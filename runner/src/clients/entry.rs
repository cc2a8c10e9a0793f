//! What a client is told to start.

use serde_json::{Map, Value, json};

use super::{Client, Server};

/// How the client is to start us.
pub(crate) struct Entry {
    pub command: String,
    pub args: Vec<String>,
    /// Variables that we need from the client's own environment.
    pub variables: Vec<String>,
}

impl Entry {
    /// The changes that make `old` this entry. What the user has added to it stays.
    pub(super) fn changes_to(&self, server: &Server) -> Value {
        let Server { client, entry: old, .. } = server;
        let client = *client;
        let mut changes = Map::new();
        let has_types = matches!(
            client,
            Client::ClaudeCode
                | Client::Cursor
                | Client::Vscode
                | Client::VscodeInsiders
                | Client::Copilot
        );
        if client == Client::OpenCode {
            changes.insert("type".into(), "local".into());
        } else if old["type"] != "local" && (has_types || !old["type"].is_null()) {
            changes.insert("type".into(), "stdio".into());
        }
        changes.extend(server.starting(&self.command, &self.args));
        if client == Client::Copilot && old["tools"].is_null() {
            changes.insert("tools".into(), json!(["*"]));
        }
        if client == Client::Codex {
            changes.insert("env_vars".into(), self.listed_variables(&old["env_vars"]));
        } else if client.filters_variables()
            && let variables = self.referenced_variables(&old["env"])
            && !variables.is_empty()
        {
            changes.insert("env".into(), variables.into());
        }
        server.patch(changes)
    }

    fn listed_variables(&self, old: &Value) -> Value {
        let mut listed = old.as_array().cloned().unwrap_or_default();
        listed.retain(|item| item.as_str().is_none_or(|name| self.uses(name)));
        let new: Vec<_> =
            self.variables.iter().map(|it| json!(it)).filter(|it| !listed.contains(it)).collect();
        listed.extend(new);
        if listed.is_empty() { Value::Null } else { listed.into() }
    }

    fn referenced_variables(&self, old: &Value) -> Map<String, Value> {
        let reference = |name: &str| json!(format!("${{{name}}}"));
        let given = old.as_object().into_iter().flatten();
        let unused = given.filter(|(name, value)| **value == reference(name) && !self.uses(name));
        let new = self.variables.iter().filter(|name| old[name].is_null());
        let unused = unused.map(|(name, _)| (name.clone(), Value::Null));
        unused.chain(new.map(|name| (name.clone(), reference(name)))).collect()
    }

    fn uses(&self, variable: &str) -> bool {
        self.variables.iter().any(|name| name == variable) || is_for_the_runner(variable)
    }
}

/// Whether a variable tells the runner, npm or uv where things are, and is nothing to a server.
pub(crate) fn is_for_the_runner(variable: &str) -> bool {
    let name = variable.to_uppercase();
    let places =
        ["APPDATA", "HOME", "LOCALAPPDATA", "NODE_PATH", "PATH", "SSL_CERT_DIR", "USERPROFILE"];
    places.contains(&&*name)
        || ["NPM_CONFIG_", "UV_", "XDG_"].iter().any(|prefix| name.starts_with(prefix))
        || ["ALL_PROXY", "HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY"].contains(&&*name)
}
