//! Changes the settings in one guest's table of a `runner.toml`.

use std::fs;
use std::path::Path;

use toml_edit::{Array, Item, TableLike, Value};

use super::error::{BadValue, Error};
use super::header::{Header, variable_for};
use super::keys::{Entry, Kind};
use super::paths::{self, HOME, PROJECT, map_path_in, unicode};
use crate::grants::{HostRule, secret_words};

/// A value for one of these takes the place of another for the same thing, under either key.
const SIBLINGS: [[&str; 2]; 2] = [["dir", "dir-rw"], ["env", "secret-file"]];

/// Each key of `entries` loses the values that it had. Returns the keys for which that is a change.
pub(super) fn replace(
    table: &mut dyn TableLike,
    entries: &[Entry],
) -> Result<Vec<&'static str>, Error> {
    let mut values: Vec<(&'static str, Value)> = Vec::new();
    for entry in entries {
        let (key, value) = (entry.key, value_of(entry)?);
        match (values.iter_mut().find(|(name, _)| *name == key.name), key.kind) {
            (Some((_, Value::Array(list))), _) => list.push(value),
            (Some((_, earlier)), _) => *earlier = value,
            (None, Kind::List | Kind::Ports) => {
                values.push((key.name, Array::from_iter([value]).into()))
            }
            (None, _) => values.push((key.name, value)),
        }
    }
    let replaced =
        values.into_iter().filter_map(|(key, value)| set(table, key, value).then_some(key));
    Ok(replaced.collect())
}

/// Adds to what the table has. `base` is the file's folder.
pub(super) fn grant(table: &mut dyn TableLike, entry: &Entry, base: &Path) -> Result<(), Error> {
    let (key, value) = (entry.key.name, value_of(entry)?);
    if !entry.key.kind.is_list() {
        set(table, key, value);
        return Ok(());
    }
    let wanted = subject(key, &entry.value, Path::new(""));
    let is_same = |other: &str| key != "arg" && subject(key, other, base) == wanted;
    for sibling in with_siblings(key).iter().filter(|&&sibling| sibling != key) {
        remove(table, sibling, is_same);
    }
    let list = list_in(table, key);
    let earlier = list.iter().position(|other| text_of(other).is_some_and(|text| is_same(&text)));
    match earlier {
        Some(index) => drop(list.replace(index, value)),
        None => list.push(value),
    }
    Ok(())
}

/// Returns whether the table had it. A variable goes by its name alone, and takes its hosts with it.
/// A header takes its secret.
pub(super) fn revoke(table: &mut dyn TableLike, entry: &Entry, base: &Path) -> bool {
    let (key, wanted) = (entry.key.name, subject(entry.key.name, &entry.value, Path::new("")));
    if !entry.key.kind.is_list() {
        return table.remove(key).is_some();
    }
    let mut was_there = false;
    for key in with_siblings(key) {
        was_there |= remove(table, key, |other| subject(key, other, base) == wanted);
    }
    if ["env", "secret-file", "secret-host"].contains(&key) {
        was_there |= remove(table, "secret-host", |other| variable(other) == wanted);
    } else if key == "header" {
        remove(table, "secret-file", |other| variable(other) == variable_for("HEADER", &wanted));
    }
    was_there
}

/// Each `secret-host` of the table, as its variable and its host.
pub(super) fn secret_hosts(table: &dyn TableLike) -> Vec<(&str, &str)> {
    texts(table, "secret-host").filter_map(|text| text.split_once('=')).collect()
}

/// Writes out the variable and the hosts that `secret-host` has implied for the secret `name`,
/// which the guest is about to be given.
pub(super) fn keep_what_is_implied(table: &mut dyn TableLike, name: &str) {
    let held = secret_hosts(table).into_iter().filter(|(variable, _)| *variable == name);
    for host in held.map(|(_, host)| host.to_owned()).collect::<Vec<_>>() {
        if !texts(table, "allow-host").any(|other| other == host) {
            list_in(table, "allow-host").push(host);
        }
        if !texts(table, "env").chain(texts(table, "secret-file")).any(|it| variable(it) == name) {
            list_in(table, "env").push(name);
        }
    }
}

fn texts<'a>(table: &'a dyn TableLike, key: &str) -> impl Iterator<Item = &'a str> + use<'a> {
    let values = match table.get(key).and_then(Item::as_value) {
        Some(Value::Array(list)) => list.iter().collect(),
        only => Vec::from_iter(only),
    };
    values.into_iter().filter_map(Value::as_str)
}

/// Whether a secret has been typed out in them.
pub(super) fn holds_secret(entries: &[Entry]) -> bool {
    let values = |key| entries.iter().filter(move |it| it.key.name == key).map(|it| &*it.value);
    let mut variables = values("env").filter_map(|text| text.split_once('='));
    variables.any(|(name, value)| !secret_words::in_variable(name, value).is_empty())
        || values("header").any(|text| text.parse::<Header>().is_ok_and(|it| it.secret().is_some()))
        || !secret_words::in_arguments(values("arg").chain(values("proxy"))).is_empty()
}

/// Keeps the comments around the key. Returns whether it had another value.
pub(super) fn set(table: &mut dyn TableLike, key: &str, mut value: Value) -> bool {
    let Some(old) = table.get_mut(key).and_then(Item::as_value_mut) else {
        table.insert(key, value.into());
        return false;
    };
    *value.decor_mut() = old.decor().clone();
    let differs = old.to_string() != value.to_string();
    *old = value;
    differs
}

fn value_of(Entry { key, value, .. }: &Entry) -> Result<Value, BadValue> {
    let value = map_path_in(key.name, value, lasting)?;
    Ok(match (key.kind, value.parse::<i64>()) {
        (Kind::Number | Kind::Ports, Ok(number)) => Value::from(number),
        (Kind::Flag, _) if ["", "on", "off"].contains(&&*value) => Value::from(value != "off"),
        _ => Value::from(value),
    })
}

/// A path that means the same wherever the runner is started, unless it is meant not to.
fn lasting(path: &str) -> Result<String, BadValue> {
    if path.starts_with('~') || path.starts_with(PROJECT) || path.starts_with(HOME) {
        return Ok(path.into());
    }
    unicode(&paths::resolve(Path::new(""), path)?)
}

/// What a value is about, in one spelling.
fn subject(key: &str, value: &str, base: &Path) -> String {
    let real = |path: &str| match paths::resolve(base, path) {
        Ok(whole) if !path.starts_with(PROJECT) => {
            fs::canonicalize(&whole).unwrap_or(whole.components().collect()).display().to_string()
        }
        _ => path.into(),
    };
    match key {
        "dir" | "dir-rw" => real(value.rsplit_once("::").map_or(value, |(host, _)| host)),
        "ca-file" => real(value),
        "env" | "secret-file" => variable(value).into(),
        "header" => value.split(':').next().unwrap_or(value).trim().to_lowercase(),
        "allow-host" | "allow-open" | "allow-tcp" => {
            value.parse::<HostRule>().map_or(value.into(), |rule| rule.to_string())
        }
        "secret-host" => match value.split_once('=') {
            Some((name, host)) => format!("{name}={}", subject("allow-host", host, base)),
            None => value.into(),
        },
        _ => value.into(),
    }
}

/// A port is written as a number.
fn text_of(value: &Value) -> Option<String> {
    value.as_str().map(String::from).or(value.as_integer().map(|number| number.to_string()))
}

fn variable(value: &str) -> &str {
    value.split_once('=').map_or(value, |(name, _)| name)
}

fn with_siblings(key: &'static str) -> Vec<&'static str> {
    SIBLINGS.into_iter().find(|keys| keys.contains(&key)).map_or(vec![key], Vec::from)
}

/// One value may have been written with no brackets.
fn list_in<'a>(table: &'a mut dyn TableLike, key: &str) -> &'a mut Array {
    if table.get(key).is_none_or(|item| !item.is_array()) {
        let only =
            table.get(key).and_then(Item::as_value).map(|only| only.clone().decorated("", ""));
        set(table, key, Array::from_iter(only).into());
    }
    table.get_mut(key).and_then(Item::as_array_mut).expect("it has just been made one")
}

/// Returns whether there were any. A list that is left empty goes too.
fn remove(table: &mut dyn TableLike, key: &str, is_unwanted: impl Fn(&str) -> bool) -> bool {
    let is_unwanted = |value: &Value| text_of(value).is_some_and(|text| is_unwanted(&text));
    let has_any = match table.get(key).and_then(Item::as_value) {
        Some(Value::Array(list)) => list.iter().any(is_unwanted),
        only => only.is_some_and(is_unwanted),
    };
    if has_any {
        let list = list_in(table, key);
        let first = list.get(0).and_then(|first| first.decor().prefix().cloned());
        list.retain(|value| !is_unwanted(value));
        let is_one_line = !list.to_string().contains('\n');
        match list.get_mut(0) {
            Some(value) if is_one_line => value.decor_mut().set_prefix(first.unwrap_or_default()),
            Some(_) => {}
            None => drop(table.remove(key)),
        }
    }
    has_any
}
