//! Keeps a guest's secrets out of what it lists.
//!
//! In prose a secret becomes [`MASK`]. In what a client sends back, such as a resource's URI or a
//! schema's default, it becomes a numbered stand-in. That is put back only where the guest itself had
//! the secret, or a model could have any tool echo it.

use serde_json::Value;

use crate::grants::{MASK, Secrets};
use crate::json::{Json, Object};
use crate::protocol::List;
use crate::supervisor::Listing;

/// How a stand-in begins. It is valid anywhere in a URI but its scheme and its port.
const STAND_IN: &str = "~secret";

/// The members whose values a client sends back.
const RETURNED: [&str; 7] =
    ["const", "default", "enum", "resourceUri", "ui/resourceUri", "uri", "uriTemplate"];

/// The members whose text is a keyword, or names another part of the definition.
const STRUCTURAL: [&str; 6] = ["$ref", "$schema", "mimeType", "required", "type", "x-mcp-header"];

/// A secret that could be an ordinary word or number, as the password `postgres` is, is masked only
/// between one of these pairs. Anywhere else that would spoil the text, and give the secret away.
const AROUND_A_SECRET: [(&str, &str); 6] =
    [(":", "@"), ("assword=", ""), ("assword: ", ""), ("wd=", ""), ("key=", ""), ("token=", "")];
const MAX_WORD: usize = 11;
const MAX_NUMBER: usize = 7;

#[derive(Clone, Copy)]
pub(crate) struct Masking<'a>(pub &'a Secrets);

impl Masking<'_> {
    pub(crate) fn has_stand_in(text: &str) -> bool {
        text.contains(STAND_IN)
    }

    /// Blocks.
    pub(super) fn listing(self, mut listing: Listing) -> Listing {
        if self.0.is_empty() {
            return listing;
        }
        let profile = &mut listing.profile;
        profile.instructions = profile.instructions.take().map(|text| self.prose(&text));
        profile.extensions.values_mut().for_each(|settings| self.mask(settings, false));
        for (list, items) in &mut listing.lists {
            *items = items.iter().filter_map(|item| self.item(list, item)).collect();
        }
        listing
    }

    /// `text` with a stand-in for each secret.
    pub(crate) fn disguise(self, text: &str) -> String {
        self.stand_ins()
            .fold(text.into(), |text, (secret, stand_in)| hide(&text, secret, &stand_in))
    }

    /// Undoes [`Masking::disguise`]. It is only for text that came from the guest.
    pub(crate) fn reveal(self, text: &str) -> String {
        if !Self::has_stand_in(text) {
            return text.into();
        }
        self.stand_ins()
            .fold(text.into(), |text, (secret, stand_in)| text.replace(&stand_in, secret))
    }

    /// Listed `text` with [`MASK`] for every secret. A stand-in's number would differ on another machine.
    pub(super) fn for_lock(self, text: &str) -> String {
        // The mask itself must not be masked again, though a password may well be "secret".
        let text = self.reveal(text);
        text.split(MASK).map(|piece| self.0.mask(piece)).collect::<Vec<_>>().join(MASK)
    }

    /// Puts the secrets back in those arguments that are values which their own schemas offer.
    pub(crate) fn restore_arguments(self, schema: &Json, params: &mut Object) {
        let has_stand_in = |text: &[u8]| memchr::memmem::find(text, STAND_IN.as_bytes()).is_some();
        if self.0.is_empty() || !schema.load().is_ok_and(|text| has_stand_in(&text)) {
            return;
        }
        let (Some(schema), Some(arguments)) = (schema.parse::<Value>(), params.object("arguments"))
        else {
            return;
        };
        let restore = |name: &[u8], argument: &Json| {
            let own = &schema["properties"][str::from_utf8(name).ok()?];
            let mut offered = own.to_string();
            if offered.contains("\"$ref\"") {
                offered += &format!("{}{}", schema["$defs"], schema["definitions"]);
            }
            if argument.is_large() || !has_stand_in(&argument.load().ok()?) {
                return None;
            }
            let mut argument: Value = argument.parse()?;
            self.reveal_offered(&mut argument, &offered);
            Some(Json::of(&argument))
        };
        let restored = arguments.members().map(|(name, argument)| {
            (name.clone(), restore(name, argument).unwrap_or_else(|| argument.clone()))
        });
        params.set("arguments", restored.collect::<Object>().to_json());
    }

    /// `offered` is JSON text, in which a string must be found whole.
    fn reveal_offered(self, value: &mut Value, offered: &str) {
        match value {
            Value::String(text) if offered.contains(&Value::from(text.as_str()).to_string()) => {
                *text = self.reveal(text);
            }
            Value::Array(items) => {
                items.iter_mut().for_each(|item| self.reveal_offered(item, offered))
            }
            Value::Object(members) => {
                members.values_mut().for_each(|member| self.reveal_offered(member, offered));
            }
            _ => {}
        }
    }

    /// `None` if it has a secret, and is too deep to be taken apart.
    fn item(self, list: List, item: &Json) -> Option<Json> {
        let Some(original) = item.parse::<Value>() else {
            let text = String::from_utf8_lossy(&item.load().ok()?).into_owned();
            return (self.prose(&text) == text).then(|| item.clone());
        };
        let mut masked = original.clone();
        self.mask(&mut masked, false);
        // Calls go by these.
        if list.identifier() == "name" {
            let arguments = original["arguments"].as_array().map_or(0, Vec::len);
            let names = (0..arguments).map(|index| format!("/arguments/{index}/name"));
            for pointer in names.chain(["/name".into()]) {
                if let Some((name, own)) =
                    masked.pointer_mut(&pointer).zip(original.pointer(&pointer))
                {
                    name.clone_from(own);
                }
            }
        }
        Some(if masked == original { item.clone() } else { Json::of(&masked) })
    }

    fn mask(self, value: &mut Value, is_returned: bool) {
        match value {
            Value::String(text) if is_returned => *text = self.disguise(text),
            Value::String(text) => *text = self.prose(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.mask(item, is_returned)),
            Value::Object(members) => {
                for (key, member) in members {
                    if is_returned || member.is_object() || !STRUCTURAL.contains(&key.as_str()) {
                        self.mask(member, is_returned || RETURNED.contains(&key.as_str()));
                    }
                }
            }
            _ => {}
        }
    }

    fn prose(self, text: &str) -> String {
        self.0.spellings().iter().fold(text.into(), |text, secret| hide(&text, secret, MASK))
    }

    /// An address that is a secret as a whole keeps its scheme, since clients refuse a URI with none.
    fn stand_ins(&self) -> impl Iterator<Item = (&str, String)> {
        let numbered = self.0.spellings().iter().enumerate().map(|(number, secret)| {
            let hidden = secret.split_once("://").map_or(secret.as_str(), |(_, rest)| rest);
            (hidden, format!("{STAND_IN}{number}~"))
        });
        numbered.filter(|(hidden, _)| !hidden.is_empty())
    }
}

fn hide(text: &str, secret: &str, replacement: &str) -> String {
    let is_word = secret.len() <= MAX_WORD && secret.bytes().all(|byte| byte.is_ascii_alphabetic());
    let is_number = secret.len() <= MAX_NUMBER && secret.bytes().all(|byte| byte.is_ascii_digit());
    if !(is_word || is_number) || !text.contains(secret) {
        return text.replace(secret, replacement);
    }
    AROUND_A_SECRET.iter().fold(text.into(), |text: String, (before, after)| {
        text.replace(&format!("{before}{secret}{after}"), &format!("{before}{replacement}{after}"))
    })
}
