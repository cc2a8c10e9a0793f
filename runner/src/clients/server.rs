//! One server's entry in a client's file, whatever shape that client gives it.

use serde_json::{Map, Value, json};

use super::Client;

#[derive(Clone)]
pub(crate) struct Server {
    pub client: Client,
    /// The keys that lead to its entry. The last is its name.
    pub place: Vec<String>,
    pub entry: Value,
}

impl Server {
    /// Clients differ in which of these has a remote server's address.
    const ADDRESS_KEYS: [&str; 3] = ["url", "httpUrl", "serverUrl"];

    /// The other members that say how a remote server is reached.
    const REMOTE_KEYS: [&str; 7] = [
        "auth",
        "bearer_token_env_var",
        "env_http_headers",
        "headers",
        "http_headers",
        "oauth",
        "scopes",
    ];

    /// The members by which a client signs in in a way of its own.
    pub(crate) const OWN_SIGN_IN_KEYS: [&str; 2] = ["authProviderType", "headersHelper"];

    pub(crate) fn name(&self) -> &str {
        self.place.last().map_or("", String::as_str)
    }

    /// The folder of the one project that it is for, if Claude Code has it so.
    pub(crate) fn project(&self) -> Option<&str> {
        match &self.place[..] {
            [projects, folder, _, _] if projects == "projects" => Some(folder),
            _ => None,
        }
    }

    pub(crate) fn is_remote(&self) -> bool {
        Self::ADDRESS_KEYS.iter().any(|key| !self.member(key).is_null())
    }

    pub(crate) fn address(&self) -> Option<&str> {
        Self::ADDRESS_KEYS.iter().find_map(|key| self.member(key).as_str())
    }

    /// Those of its members that say how its remote server is reached.
    pub(crate) fn remote_members(&self) -> Map<String, Value> {
        let keys = Self::ADDRESS_KEYS.iter().chain(&Self::REMOTE_KEYS).filter(|_| self.is_remote());
        let members = keys.map(|key| (key.to_string(), self.member(key).clone()));
        members.filter(|(_, value)| !value.is_null()).collect()
    }

    /// The members that make a remote server's entry one that is started.
    pub(crate) fn made_local(&self) -> Map<String, Value> {
        let mut members: Map<_, _> =
            self.remote_members().into_iter().map(|(key, _)| (key, Value::Null)).collect();
        if self.is_remote() && !self.member("type").is_null() {
            members.insert(
                "type".into(),
                if self.client == Client::OpenCode { "local" } else { "stdio" }.into(),
            );
        }
        members
    }

    pub(crate) fn is_the_runner(&self) -> bool {
        let file = self.command().and_then(|path| path.rsplit(['/', '\\']).next());
        matches!(file, Some("runner" | "runner.exe"))
    }

    pub(crate) fn command(&self) -> Option<&str> {
        self.member("command").as_str().or(self.member("command")[0].as_str())
    }

    pub(crate) fn args(&self) -> Vec<String> {
        let in_command = self.member("command").as_array().into_iter().flatten().skip(1);
        in_command
            .chain(self.member("args").as_array().into_iter().flatten())
            .map(text_of)
            .collect()
    }

    /// Each name and value, in the order of the file.
    pub(crate) fn variables(&self) -> Vec<(String, String)> {
        let all = self.member(self.variables_key()).as_object().into_iter().flatten();
        let set = all.filter(|(_, value)| !value.is_null());
        set.map(|(name, value)| (name.clone(), text_of(value))).collect()
    }

    /// A member of the object that says how it is started.
    pub(crate) fn member(&self, key: &str) -> &Value {
        if self.is_nested() { &self.entry["transport"][key] } else { &self.entry[key] }
    }

    pub(crate) fn variables_key(&self) -> &'static str {
        if self.client == Client::OpenCode { "environment" } else { "env" }
    }

    /// The members that start `command` with `args`.
    pub(crate) fn starting(&self, command: &str, args: &[String]) -> Map<String, Value> {
        if self.client == Client::OpenCode {
            let words = [&[command.to_owned()], args].concat();
            return Map::from_iter([("command".into(), json!(words))]);
        }
        Map::from_iter([("command".into(), json!(command)), ("args".into(), json!(args))])
    }

    /// A merge patch for its entry, from one for the object that says how it is started.
    pub(crate) fn patch(&self, members: Map<String, Value>) -> Value {
        if self.is_nested() { json!({ "transport": members }) } else { members.into() }
    }

    /// Cline may have it under `transport`.
    fn is_nested(&self) -> bool {
        self.entry["transport"].is_object()
    }
}

fn text_of(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), String::from)
}
