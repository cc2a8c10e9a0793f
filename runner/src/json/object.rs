//! One level of a JSON object, with its values left as text.

use bytes::Bytes;
use serde::de::DeserializeOwned;

use super::cursor::SMALL;
use super::members::Members;
use super::{Builder, Cursor, Error, Json};

/// Only the protocol's own objects are opened, never a tool's arguments or data.
pub(super) const MAX_MEMBERS: usize = 1024;

/// An object's members, in order. Where a key repeats, its last value counts.
#[derive(Clone, Debug, Default)]
pub(crate) struct Object {
    /// Keys are unquoted, with no more escapes than they need.
    pub(super) members: Vec<(Bytes, Json)>,
}

impl Object {
    pub(crate) fn parse(json: &Json) -> Result<Self, Error> {
        let mut object = Self { members: Vec::with_capacity(4) };
        if let Json::Memory(text) = json {
            let mut members = Members::of(text)?;
            while let Some((key, value)) = members.next()? {
                object.add(text.slice(key), Json::Memory(text.slice(value)))?;
            }
        } else {
            let mut cursor = Cursor::object(json)?;
            while let Some(key) = cursor.key()? {
                object.add(key, cursor.value()?)?;
            }
        }
        Ok(object)
    }

    #[inline(always)]
    fn add(&mut self, mut key: Bytes, value: Json) -> Result<(), Error> {
        if self.members.len() == MAX_MEMBERS || key.len() as u64 + 2 > SMALL {
            return Err(Error::TooWide);
        } else if key.contains(&b'\\') {
            key = canonical(key)?;
        }
        self.members.push((key, value));
        Ok(())
    }

    #[inline]
    pub(crate) fn get(&self, key: &str) -> Option<&Json> {
        self.members.iter().rfind(|(k, _)| k == key.as_bytes()).map(|(_, value)| value)
    }

    /// The member `key` as a `T`, if it is one.
    pub(crate) fn get_as<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        self.get(key)?.parse()
    }

    /// The member `key`, if it is a string. One with no escape is not parsed.
    pub(crate) fn string(&self, key: &str) -> Option<String> {
        match self.get(key)? {
            Json::Memory(bytes)
                if let [b'"', text @ .., b'"'] = &bytes[..]
                    && text.len() < 256
                    && !text.contains(&b'\\') =>
            {
                String::from_utf8(text.into()).ok()
            }
            other => other.parse(),
        }
    }

    /// The member `key` opened in turn, if it is an object.
    pub(crate) fn object(&self, key: &str) -> Option<Self> {
        Self::parse(self.get(key)?).ok()
    }

    /// Whether the member `key` is `true`.
    pub(crate) fn flag(&self, key: &str) -> bool {
        self.get(key).is_some_and(|value| value.is("true"))
    }

    #[inline]
    pub(crate) fn remove(&mut self, key: &str) -> Option<Json> {
        self.get(key)?;
        self.members.extract_if(.., |(k, _)| k == key.as_bytes()).last().map(|(_, value)| value)
    }

    pub(crate) fn remove_all(&mut self, keys: &[&str]) {
        self.members.retain(|(k, _)| !keys.iter().any(|key| k == key.as_bytes()));
    }

    /// Returns whether there were any.
    pub(crate) fn remove_nulls(&mut self) -> bool {
        self.members.extract_if(.., |(_, value)| value.is("null")).count() > 0
    }

    /// Replaces the member `key` where it stands, or adds it at the end.
    #[inline]
    pub(crate) fn set(&mut self, key: &'static str, value: Json) {
        let is_it = |(k, _): &(Bytes, Json)| k == key.as_bytes();
        let Some(index) = self.members.iter().position(is_it) else {
            return self.members.push((Bytes::from_static(key.as_bytes()), value));
        };
        self.members[index].1 = value;
        self.members.extract_if(index + 1.., |member| is_it(member)).for_each(drop);
    }

    pub(crate) fn with(mut self, key: &'static str, value: Json) -> Self {
        self.set(key, value);
        self
    }

    /// Adds all of `other`'s members at the end.
    pub(crate) fn extend_from(&mut self, other: &Self) {
        self.members.extend_from_slice(&other.members);
    }

    /// Each key, as it is spelled between its quotes, and its value.
    pub(crate) fn members(&self) -> impl Iterator<Item = &(Bytes, Json)> {
        self.members.iter()
    }

    /// Copies the members that are in memory, to let go of the text that they were cut from.
    /// A large one stays, since that text counts towards a limit and a copy would not.
    pub(crate) fn detach(&mut self) {
        for (key, value) in &mut self.members {
            *key = Bytes::copy_from_slice(key);
            if !value.is_large()
                && let Json::Memory(bytes) = value
            {
                *bytes = Bytes::copy_from_slice(bytes);
            }
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.members.is_empty()
    }

    /// The length of [`Object::to_json`].
    pub(crate) fn len(&self) -> u64 {
        let members = self.members.iter().map(|(key, value)| key.len() as u64 + value.len() + 4);
        members.sum::<u64>().max(1) + 1
    }

    /// See [`Json::is_large`].
    pub(crate) fn is_large(&self) -> bool {
        self.members.iter().any(|(_, value)| value.is_large())
    }

    pub(crate) fn to_json(&self) -> Json {
        self.write(&mut Builder::default()).finish()
    }

    pub(crate) fn write<'b>(&self, out: &'b mut Builder) -> &'b mut Builder {
        self.write_members(out.raw("{")).raw("}")
    }

    /// Without the braces.
    pub(crate) fn write_members<'b>(&self, out: &'b mut Builder) -> &'b mut Builder {
        for (index, (key, value)) in self.members.iter().enumerate() {
            if index > 0 {
                out.raw(",");
            }
            out.raw("\"").raw(key).raw("\":").value(value);
        }
        out
    }
}

/// Keys must be spelled as [`Object::members`] gives them.
impl FromIterator<(Bytes, Json)> for Object {
    fn from_iter<I: IntoIterator<Item = (Bytes, Json)>>(members: I) -> Self {
        Self { members: members.into_iter().collect() }
    }
}

/// `"n\u0061me"` is `"name"` to the peer, so it must be to us.
fn canonical(key: Bytes) -> Result<Bytes, Error> {
    let quoted = Builder::default().raw("\"").raw(key).raw("\"").finish();
    let plain = Json::of(&quoted.parse::<String>().ok_or(Error::Expected("a key"))?).load()?;
    Ok(plain.slice(1..plain.len() - 1))
}
