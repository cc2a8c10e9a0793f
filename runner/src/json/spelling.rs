//! Text that is spelled differently, and that some parser would take for the same.

use bytes::Bytes;

use super::{Builder, Json, Object};

/// Each level goes through its text again, so what lies deeper keeps its spelling.
const MAX_NORMALIZED_DEPTH: usize = 16;

impl Object {
    /// Leaves only the member that [`Object::get`] finds for each of `keys`, so that no other parser
    /// can find another.
    pub(crate) fn keep_one_spelling(&mut self, keys: &[&str]) {
        let is_sole_and_exact = |(index, (key, _)): (usize, &(Bytes, Json))| {
            keys.iter().any(|exact| key == exact.as_bytes())
                && !self.members[..index].iter().any(|(earlier, _)| earlier == key)
        };
        // Nearly every message is like this, and is spared the slower comparisons.
        if self.members.iter().enumerate().all(is_sole_and_exact) {
            return;
        }
        for key in keys {
            let kept = self.members.iter().rposition(|(other, _)| other == key.as_bytes());
            let mut index = 0;
            self.members.retain(|(other, _)| {
                index += 1;
                kept == Some(index - 1) || !is_alike(other, key.as_bytes())
            });
        }
    }

    /// Whether another parser could find a different member for `key` than [`Object::get`] does.
    pub(crate) fn is_ambiguous(&self, key: &str) -> bool {
        let alike = self.members.iter().filter(|(other, _)| is_alike(other, key.as_bytes()));
        alike.count() > usize::from(self.get(key).is_some())
    }
}

impl Json {
    /// The same value with its keys sorted, and with no needless space or escape. Values that any
    /// parser could tell apart stay apart: numbers keep their digits, and keys that are alike keep
    /// their order. What is too large to take apart is left as it is.
    pub(crate) fn normalized(&self) -> Self {
        if self.is_large() { self.clone() } else { normalize(self, 0) }
    }
}

fn normalize(json: &Json, depth: usize) -> Json {
    if depth == MAX_NORMALIZED_DEPTH {
        json.clone()
    } else if let Ok(mut object) = Object::parse(json) {
        object.members.sort_by_cached_key(|(key, _)| loosely(key).collect::<String>());
        for (_, value) in &mut object.members {
            *value = normalize(value, depth + 1);
        }
        object.write(&mut Builder::default()).finish()
    } else if let Ok(Ok(elements)) = json.elements().map(Iterator::collect::<Result<Vec<_>, _>>) {
        Json::array(&elements.iter().map(|it| normalize(it, depth + 1)).collect::<Vec<_>>())
    } else {
        json.parse::<String>().map_or(json.clone(), |text| Json::of(&text))
    }
}

fn is_alike(one: &[u8], other: &[u8]) -> bool {
    one == other || loosely(one).eq(loosely(other))
}

/// A key as the least careful parsers read it. Go's ignores case, by Unicode's rules, and can be
/// told to ignore `_` and `-`. Those written in C stop at a NUL.
fn loosely(key: &[u8]) -> impl Iterator<Item = char> {
    let key = str::from_utf8(key).unwrap_or_default();
    let key = key.split_once("\\u0000").map_or(key, |(before, _)| before);
    let letters = key.chars().filter(|letter| !matches!(letter, '_' | '-'));
    letters.flat_map(char::to_uppercase).flat_map(char::to_lowercase)
}
