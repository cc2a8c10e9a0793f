//! The clients whose configuration is JSON, with or without comments.

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstObject, CstRootNode};
use serde_json::{Value, json};

use super::{Entry, Problem};

/// The servers are in the member `section`. `is_typed` says that each names its transport.
pub(super) fn edit(
    text: &str,
    section: &str,
    name: &str,
    entry: Option<&Entry>,
    is_typed: bool,
) -> Result<String, Problem> {
    let strict = ParseOptions {
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        ..ParseOptions::default()
    };
    let root = CstRootNode::parse(text, &strict)?;
    let Some(entry) = entry else {
        let ours = root.object_value().and_then(|all| all.object_value(section)?.get(name));
        if let Some(ours) = ours {
            ours.remove();
        }
        return Ok(root.to_string());
    };
    let open = |parent: CstObject, key| {
        parent.object_value_or_create(key).ok_or_else(|| Problem::wrong_type(key, "an object"))
    };
    let ours = open(open(root.object_value_or_create().ok_or(Problem::NoObject)?, section)?, name)?;
    if ours.get("url").is_some() {
        return Err(Problem::Remote(name.into()));
    }
    let args = entry.args.iter().cloned().map(CstInputValue::String).collect();
    for (key, value, wanted) in [
        ("type", json!("stdio"), CstInputValue::String("stdio".into())),
        ("command", json!(entry.command), CstInputValue::String(entry.command.clone())),
        ("args", json!(entry.args), CstInputValue::Array(args)),
    ] {
        match ours.get(key) {
            Some(member)
                if member.value().and_then(|it| it.to_serde_value()).unwrap_or(Value::Null)
                    != value =>
            {
                member.set_value(wanted)
            }
            None if key != "type" || is_typed => drop(ours.append(key, wanted)),
            _ => {}
        }
    }
    Ok(root.to_string())
}
