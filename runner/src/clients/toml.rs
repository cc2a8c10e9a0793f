//! Codex, whose configuration is TOML.

use toml_edit::{Array, DocumentMut, Item, Table, TableLike, Value};

use super::{Entry, Problem};

const SECTION: &str = "mcp_servers";

pub(super) fn edit(text: &str, name: &str, entry: Option<&Entry>) -> Result<String, Problem> {
    let mut document: DocumentMut = text.parse()?;
    let before = document.to_string();
    match entry {
        Some(entry) => fill(open(open(document.as_table_mut(), SECTION)?, name)?, name, entry)?,
        None => {
            drop(document.get_mut(SECTION).and_then(|all| all.as_table_like_mut()?.remove(name)))
        }
    }
    Ok(match document.to_string() {
        after if after == before => text.into(),
        // The editor writes every line ending as LF.
        after if text.contains("\r\n") => after.replace("\r\n", "\n").replace('\n', "\r\n"),
        after => after,
    })
}

fn open<'a>(parent: &'a mut dyn TableLike, key: &str) -> Result<&'a mut dyn TableLike, Problem> {
    if !parent.contains_key(key) {
        let mut table = Table::new();
        table.set_implicit(true);
        parent.insert(key, table.into());
    }
    parent
        .get_mut(key)
        .and_then(Item::as_table_like_mut)
        .ok_or_else(|| Problem::wrong_type(key, "a table"))
}

fn fill(ours: &mut dyn TableLike, name: &str, entry: &Entry) -> Result<(), Problem> {
    if ours.contains_key("url") {
        return Err(Problem::Remote(name.into()));
    }
    let strings = |item: &Item| match item.as_array() {
        Some(array) => array.iter().filter_map(Value::as_str).map(String::from).collect(),
        None => Vec::from_iter(item.as_str().map(String::from)),
    };
    let old = |key| ours.get(key).map(strings).unwrap_or_default();
    let (command, args, passed): (Vec<String>, _, _) =
        (old("command"), old("args"), old("env_vars"));
    if command != [&*entry.command] {
        ours.insert("command", toml_edit::value(&entry.command));
    }
    if args != entry.args {
        ours.insert("args", toml_edit::value(Array::from_iter(&entry.args)));
    }
    // Codex passes on only the variables that are named here.
    for variable in entry.variables.iter().filter(|it| !passed.contains(it)) {
        let list = ours.entry("env_vars").or_insert(toml_edit::value(Array::new())).as_array_mut();
        list.ok_or_else(|| Problem::wrong_type("env_vars", "an array"))?.push(variable);
    }
    Ok(())
}
