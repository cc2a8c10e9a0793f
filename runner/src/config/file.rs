//! `runner.toml`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use toml::de::{DeTable, DeValue};

use super::document::{Document, Value};
use super::error::{BadValue, Error};
use super::keys::{Entry, KEYS, Key, Kind, suggest};
use super::paths::{self, Named, resolve};
use crate::callers::Rules;
use crate::grants::Advice;
use crate::packages::{APP, Lock, LockError, Locked, Source};
use crate::platform;
use crate::text_file;

const VERSION: &str = "1";
const SECTIONS: [&str; 4] = ["version", "defaults", "guests", "callers"];

#[derive(Default)]
pub(crate) struct ConfigFile {
    pub defaults: Vec<Entry>,
    pub guests: Vec<(Named, Vec<Entry>)>,
    pub rules: Arc<Rules>,
}

impl ConfigFile {
    /// `path` is absolute. An error begins with the file and the line.
    pub(crate) fn read(path: &Path) -> Result<Self, Error> {
        Self::parse(path, &text_file::read(path)?, &read_lock(path)?)
    }

    /// As if the file at `path` held `text`, and its lock were `lock`.
    pub(super) fn parse(path: &Path, text: &str, lock: &Lock) -> Result<Self, Error> {
        Document { path, text }.parse(lock)
    }
}

/// The user's own `runner.toml`, whether or not there is one yet.
pub(crate) fn own_file() -> Option<PathBuf> {
    Some(platform::config_dir()?.join(APP).join("runner.toml"))
}

pub(crate) fn lock_beside(config: &Path) -> PathBuf {
    config.with_file_name("runner.lock")
}

/// An empty one, if there is none.
pub(super) fn read_lock(config: &Path) -> Result<Lock, Error> {
    let path = lock_beside(config);
    Lock::read(&path).map_err(|error| match error {
        LockError::Unreadable(error) => error.into(),
        error => Error::Lock(path, error),
    })
}

/// Why `name` cannot be a guest's, if it cannot. It names a log file and a folder.
pub(super) fn fault_in_name(name: &str) -> Option<&'static str> {
    let is_unfit = name.is_empty() || name.starts_with('.') || name.contains(['/', '\\', ':']);
    is_unfit.then_some("a guest's name must be fit for a file's")
}

impl Document<'_> {
    fn parse(&self, lock: &Lock) -> Result<ConfigFile, Error> {
        let root = DeTable::parse(self.text).map_err(|error| {
            let is_escape =
                error.message().contains("escape") || error.message().contains("unicode");
            let hint = if is_escape { "; write a Windows path in single quotes" } else { "" };
            let place = self.at(error.span().unwrap_or_default().start);
            Error::Syntax { place, problem: format!("{}{hint}", error.message()) }
        })?;
        // First, since a later format's keys would otherwise be reported as mistakes.
        match root.get_ref().get("version") {
            Some(found)
                if found.get_ref().as_integer().is_some_and(|it| it.as_str() == VERSION) => {}
            Some(found) => {
                return Err(
                    self.error(found, &format!("this runner reads only `version = {VERSION}`"))
                );
            }
            None => {
                let problem = format!("the file must begin with `version = {VERSION}`");
                return Err(Error::Syntax { place: self.at(0), problem });
            }
        }
        let mut file = ConfigFile::default();
        for (name, value) in root.get_ref() {
            match name.get_ref().as_ref() {
                "version" => {}
                "defaults" => {
                    file.defaults = self.entries(self.table(value, "[defaults]")?, &[])?
                }
                "guests" => {
                    let guests = self.table(value, "[guests.NAME]")?.iter();
                    file.guests = guests
                        .map(|(name, value)| self.guest(name.get_ref(), value, lock))
                        .collect::<Result<_, _>>()?;
                }
                "callers" => file.rules = self.caller_rules(value)?.into(),
                other if KEYS.iter().any(|key| key.name == other) => {
                    return Err(self.error(
                        name,
                        &format!("`{other}` belongs under [defaults] or [guests.NAME]"),
                    ));
                }
                other => {
                    return Err(self.error(
                        name,
                        &format!("unknown key `{other}`; {}", suggest(other, SECTIONS.into_iter())),
                    ));
                }
            }
        }
        Ok(file)
    }

    fn guest(
        &self,
        name: &str,
        value: &Value<'_>,
        lock: &Lock,
    ) -> Result<(Named, Vec<Entry>), Error> {
        if let Some(fault) = fault_in_name(name) {
            return Err(self.error(value, fault));
        }
        let table = self.table(value, "[guests.NAME]")?;
        let entries = self.entries(table, &["path"])?;
        let path = table
            .get("path")
            .ok_or_else(|| self.error(value, &format!("guest `{name}` needs a `path`")))?;
        let wrong = |problem: BadValue| self.error(path, &format!("path: {problem}"));
        let written =
            path.get_ref().as_str().ok_or_else(|| wrong(BadValue::Expected("a string")))?;
        let source = paths::source(&self.base(), written.as_ref())
            .unwrap_or_else(|| resolve(&self.base(), written).map(Source::File));
        let mut guest = Named::new(name.into(), source.map_err(wrong)?);
        let is_own = own_file().is_some_and(|own| own == self.path);
        guest.advice = Advice::configured(name, (!is_own).then_some(self.path));
        if !guest.source.is_local_package() {
            guest.descriptions = lock.descriptions(name).cloned().map(Arc::new);
        }
        match (lock.get(name, written).cloned(), &mut guest.source) {
            (Some(Locked::Sha256(sha256)), _) => guest.sha256 = Some(sha256),
            (Some(locked), Source::Package(package)) => {
                package.locked = Some(locked.into());
                package.lock_file = Some(lock_beside(self.path));
            }
            _ => {}
        }
        Ok((guest, entries))
    }

    /// `own` are the keys that the caller reads itself.
    fn entries(&self, table: &DeTable<'_>, own: &[&str]) -> Result<Vec<Entry>, Error> {
        let mut entries = Vec::new();
        for (name, value) in
            table.iter().filter(|(name, _)| !own.contains(&name.get_ref().as_ref()))
        {
            let key = KEYS.iter().find(|key| key.name == name.get_ref()).ok_or_else(|| {
                let hint = suggest(
                    name.get_ref(),
                    KEYS.iter().map(|key| key.name).chain(own.iter().copied()),
                );
                self.error(name, &format!("unknown key `{}`; {hint}", name.get_ref()))
            })?;
            let values = match value.get_ref() {
                // Read as "none", it would be the opposite of what the flags make of it.
                DeValue::Array(values) if values.is_empty() && key.name == "allow-tool" => {
                    return Err(self.error(
                        value,
                        "allow-tool: name a tool, or leave the key out to allow all",
                    ));
                }
                DeValue::Array(values) if key.kind.is_list() => &values[..],
                _ => std::slice::from_ref(value),
            };
            for value in values {
                entries.push(self.entry(key, value)?);
            }
        }
        Ok(entries)
    }

    fn entry(&self, key: &'static Key, value: &Value<'_>) -> Result<Entry, Error> {
        let origin = format!("{}: {}", self.at(value.span().start), key.name);
        let wrong = |problem| Err(Error::Syntax { place: origin.clone(), problem });
        let value = match (value.get_ref(), key.kind) {
            (DeValue::String(text), Kind::List | Kind::Ports | Kind::Text | Kind::Size) => {
                text.to_string()
            }
            (DeValue::Integer(number), Kind::Number | Kind::Ports | Kind::Size) => {
                number.to_string()
            }
            (DeValue::Boolean(is_on), Kind::Flag) => if *is_on { "on" } else { "off" }.into(),
            (DeValue::String(text), Kind::Flag) => text.to_string(),
            (_, Kind::Flag) => return wrong("expected true or false".into()),
            (_, Kind::Number) => {
                return wrong("expected a whole number, with no quotes".into());
            }
            (_, Kind::Ports) => {
                return wrong("expected a list, such as [3000] or [\"any\"]".into());
            }
            (_, Kind::List) => {
                return wrong(format!("expected a list, such as [\"{}\"]", key.value_name));
            }
            (_, Kind::Text | Kind::Size) => {
                return wrong(format!("expected a {} in quotes", key.value_name));
            }
        };
        Ok(Entry { key, value, base: self.base(), origin })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Map, Value, json};

    use super::*;
    use crate::config::caller_rules::RULE_KEYS;

    fn rule_schema() -> Value {
        let texts = json!({ "type": ["array", "string"], "items": { "type": "string" } });
        let property = |(name, help): &(&str, &str)| {
            let mut schema = match *name {
                "rate-limit" => json!({ "type": "string" }),
                "ask-writes" | "metrics" => json!({ "type": "boolean" }),
                "secret-file" => json!({ "type": "object", "additionalProperties": texts }),
                _ => texts.clone(),
            };
            schema["description"] = (*help).into();
            ((*name).to_owned(), schema)
        };
        let keys: Map<_, _> = RULE_KEYS.iter().map(property).collect();
        json!({ "type": "object", "properties": keys, "additionalProperties": false })
    }

    fn schema() -> Value {
        let property = |key: &Key| {
            let mut schema = match key.kind {
                Kind::List => json!({ "type": ["array", "string"], "items": { "type": "string" } }),
                Kind::Ports => {
                    json!({ "type": ["array", "integer", "string"], "items": { "type": ["integer", "string"] } })
                }
                Kind::Flag => json!({ "type": "boolean" }),
                Kind::Text => json!({ "type": "string" }),
                Kind::Number => json!({ "type": "integer", "minimum": 1 }),
                Kind::Size => json!({ "type": ["string", "integer"] }),
            };
            schema["description"] = format!("{}: {}", key.value_name, key.help).into();
            (key.name.to_owned(), schema)
        };
        let keys: Map<_, _> = KEYS.iter().map(property).collect();
        let mut shared: Map<_, _> = keys
            .keys()
            .map(|key| (key.clone(), json!({ "$ref": format!("#/definitions/{key}") })))
            .collect();
        let defaults =
            json!({ "type": "object", "properties": shared, "additionalProperties": false });
        shared.insert(
            "path".into(),
            json!({ "type": "string", "description": "The guest's .wasm file, or a package: npm:NAME[@VERSION], pypi:NAME[@VERSION], npm:./FOLDER or pypi:./FOLDER" }),
        );
        let guest = json!({ "type": "object", "properties": shared, "required": ["path"], "additionalProperties": false });
        json!({
            "$schema": "http://json-schema.org/draft-07/schema#",
            "title": "runner.toml",
            "type": "object",
            "properties": {
                "version": { "const": 1 },
                "defaults": defaults,
                "guests": { "type": "object", "additionalProperties": guest },
                "callers": { "type": "object", "additionalProperties": rule_schema() },
            },
            "required": ["version"],
            "additionalProperties": false,
            "definitions": keys,
        })
    }

    #[test]
    fn the_published_schema_is_current() {
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/runner.schema.json");
        if std::env::var_os("UPDATE_SCHEMA").is_some() {
            std::fs::write(path, format!("{:#}\n", schema())).unwrap();
        }
        let published: Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
        assert!(published == schema(), "run this test with UPDATE_SCHEMA=1");
    }
}
