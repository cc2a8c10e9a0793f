//! The text of a client's configuration, and the servers in it.

use serde_json::{Map, Value};

use super::error::Problem;
use super::{Client, Entry, Server, json, toml};

const MARK: &str = "\u{FEFF}";

pub(crate) struct Document {
    client: Client,
    text: String,
    /// What the text says.
    value: Value,
}

impl Document {
    pub(crate) fn parse(client: Client, text: String) -> Result<Self, Problem> {
        let body = text.strip_prefix(MARK).unwrap_or(&text);
        let value = if client == Client::Codex { toml::parse(body)? } else { json::parse(body)? };
        if !matches!(value[client.section()], Value::Null | Value::Object(_)) {
            return Err(Problem::wrong_type(client.section(), "an object"));
        }
        Ok(Self { client, text, value })
    }

    pub(crate) fn text(&self) -> &str {
        &self.text
    }

    /// In the order of the file, with those for all projects first.
    pub(crate) fn servers(&self) -> Vec<Server> {
        let section = self.client.section();
        let mut sections = vec![vec![section]];
        match self.client {
            Client::ClaudeCode => {
                let projects = self.value["projects"].as_object().into_iter().flat_map(Map::keys);
                sections.extend(projects.map(|folder| vec!["projects", folder, section]));
            }
            // Where `settings.json` has them.
            Client::Vscode | Client::VscodeInsiders => sections.push(vec!["mcp", section]),
            _ => {}
        }
        // A project's `.mcp.json` may have nothing but servers, with no key above them.
        let is_entry = |value: &Value| value["command"].is_string() || value["url"].is_string();
        if matches!(self.client, Client::ClaudeCode | Client::Copilot)
            && self.value.as_object().is_some_and(|members| members.values().all(is_entry))
        {
            sections = vec![Vec::new()];
        }
        let mut servers = Vec::new();
        for keys in sections {
            let all = keys.iter().fold(&self.value, |value, key| &value[key]);
            for (name, entry) in all.as_object().into_iter().flatten() {
                let place = keys.iter().copied().chain([name.as_str()]).map(String::from).collect();
                servers.push(Server { client: self.client, place, entry: entry.clone() });
            }
        }
        servers
    }

    /// Those that the client starts on this machine, and not by way of the runner.
    pub(crate) fn outside_the_sandbox(&self) -> Vec<Server> {
        let mut servers = self.servers();
        servers.retain(|server| {
            server.command().is_some() && !server.is_the_runner() && !self.is_disabled(server)
        });
        servers
    }

    /// Whether its entry, or a list in this file, keeps the client from starting it.
    pub(crate) fn is_disabled(&self, server: &Server) -> bool {
        let has_it = |list: &Value| {
            list.as_array().map(|names| names.iter().any(|name| name == server.name()))
        };
        let of_project = &self.value["projects"][server.project().unwrap_or_default()];
        let is_listed = match self.client {
            Client::ClaudeCode => has_it(&of_project["disabledMcpServers"]) == Some(true),
            Client::Gemini => {
                has_it(&self.value["mcp"]["excluded"]) == Some(true)
                    || has_it(&self.value["mcp"]["allowed"]) == Some(false)
            }
            _ => false,
        };
        is_listed || server.entry["disabled"] == true || server.entry["enabled"] == false
    }

    /// Its entry is null if there is none.
    pub(crate) fn server_at(&self, place: &[String]) -> Server {
        let entry = place.iter().fold(&self.value, |value, key| &value[key]).clone();
        Server { client: self.client, place: place.into(), entry }
    }

    pub(crate) fn server(&self, name: &str) -> Server {
        self.server_at(&[self.client.section().into(), name.into()])
    }

    /// Makes `entry` the server of this name, or with none, removes that.
    pub(crate) fn set(&mut self, name: &str, entry: Option<&Entry>) -> Result<(), Problem> {
        let old = self.server(name);
        let is_plain = |c: char| c.is_ascii_alphanumeric() || c == '-' || c == '_';
        match entry {
            None if old.entry.is_null() => Ok(()),
            None => self.change(&old.place, Value::Null),
            Some(_) if old.is_remote() => Err(Problem::Remote(name.into())),
            Some(_)
                if name.is_empty()
                    || (self.client == Client::Codex && !name.chars().all(is_plain)) =>
            {
                Err(Problem::Name(name.into()))
            }
            Some(entry) => self.change(&old.place, entry.changes_to(&old)),
        }
    }

    /// `changes` are a JSON merge patch for what is at `place`: objects are merged, and null removes.
    pub(crate) fn change(&mut self, place: &[String], changes: Value) -> Result<(), Problem> {
        let nest = |inner, key: &String| Value::Object(Map::from_iter([(key.clone(), inner)]));
        let Value::Object(patch) = place.iter().rev().fold(changes, nest) else { return Ok(()) };
        let (mark, body) =
            self.text.strip_prefix(MARK).map_or(("", &*self.text), |rest| (MARK, rest));
        let apply = if self.client == Client::Codex { toml::patch } else { json::patch };
        *self = Self::parse(self.client, mark.to_owned() + &apply(body, &patch)?)?;
        Ok(())
    }
}
