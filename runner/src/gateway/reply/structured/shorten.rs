//! Shortens `structuredContent` so that it still meets its output schema, and notes every change.

use std::cmp::Reverse;
use std::fmt;

use bytes::Bytes;
use serde_json::Value;

use super::constraints::Constraints;
use crate::json::{Cursor, Json, Object};
use crate::protocol::media::Payload;
use crate::text;

/// Each level reads its part of the data again, and each value that is opened reads the schema.
const MAX_DEPTH: usize = 32;
const MAX_OPENED: usize = 1024;

/// An object keeps no more members than this, besides as many that are required.
const MAX_MEMBERS: usize = 1024;

/// A value no longer than this is kept whole or left out, and an array ends when less is left.
const SMALL: u64 = 512;

/// The most of a string's beginning that is kept.
const BEGINNING: u64 = 2000;

/// A value, and how it differs from the guest's.
pub(crate) struct Shortened {
    pub json: Json,
    pub changes: Vec<Change>,
}

pub(crate) struct Change {
    /// From the changed value outwards.
    path: Vec<Step>,
    kind: Kind,
}

enum Step {
    /// As it is spelled between its quotes.
    Key(Bytes),
    Index(usize),
}

enum Kind {
    Replaced { original: Json },
    Cut { kept: usize },
    Thinned { omitted: usize },
}

struct Shortener<'a> {
    /// Begins each string that takes another's place.
    notice: &'a str,
    /// Past this length there is no use in going on.
    limit: u64,
    opened: usize,
}

/// One of an object's members.
struct Member {
    spelling: Bytes,
    key: String,
    value: Shortened,
}

impl Shortened {
    /// `data` in about `room` bytes, or as near as `schema` allows. `None` if that is over `limit`.
    pub(crate) fn of(
        data: &Json,
        schema: &Value,
        notice: &str,
        room: u64,
        limit: u64,
    ) -> Option<Self> {
        let mut shortener = Shortener { notice, limit, opened: 0 };
        let shortened = shortener.shorten(data, || Constraints::of(schema), room, 0);
        (shortened.json.len() <= limit).then_some(shortened)
    }

    /// The value, with a picture in the string that `change` replaced. `None` unless a `mimeType`
    /// stands beside that string, and the schema lets both be changed.
    pub(crate) fn with_picture(
        &self,
        change: &Change,
        schema: &Value,
        data: &str,
        media_type: &str,
    ) -> Option<Json> {
        put_picture(&self.json, &Constraints::of(schema)?, &change.path, data, media_type)
    }

    fn unchanged(json: &Json) -> Self {
        Self { json: json.clone(), changes: Vec::new() }
    }
}

impl Change {
    /// The string that the guest sent, if this replaced one.
    pub(crate) fn original(&self) -> Option<&Json> {
        match &self.kind {
            Kind::Replaced { original } => Some(original),
            _ => None,
        }
    }

    fn here(kind: Kind) -> Self {
        Self { path: Vec::new(), kind }
    }

    fn under(mut self, step: Step) -> Self {
        self.path.push(step);
        self
    }
}

/// It names the place by a JSON pointer.
impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let steps = self.path.iter().rev().map(|step| match step {
            Step::Key(spelling) => {
                format!("/{}", key_of(spelling).replace('~', "~0").replace('/', "~1"))
            }
            Step::Index(index) => format!("/{index}"),
        });
        let pointer: String = steps.collect();
        let place = text::abridged(if pointer.is_empty() { "it" } else { &pointer }, 80);
        match self.kind {
            Kind::Replaced { .. } => write!(f, "{place} was replaced"),
            Kind::Cut { kept } => write!(f, "{place} has only its first {kept} items"),
            Kind::Thinned { omitted } => write!(f, "{place} lacks {omitted} of its members"),
        }
    }
}

impl Shortener<'_> {
    /// As near to `room` as it can be brought, which may be no nearer than it is.
    fn shorten<'s>(
        &mut self,
        value: &Json,
        constraints: impl FnOnce() -> Option<Constraints<'s>>,
        room: u64,
        depth: usize,
    ) -> Shortened {
        if value.len() <= room.max(SMALL) || depth == MAX_DEPTH || self.opened == MAX_OPENED {
            return Shortened::unchanged(value);
        }
        self.opened += 1;
        let shortened = constraints().and_then(|constraints| {
            if value.is_string() {
                self.string(value, &constraints, room)
            } else if value.is_array() {
                self.array(value, &constraints, room, depth + 1)
            } else {
                self.object(value, &constraints, room, depth + 1)
            }
        });
        let shorter = shortened.filter(|shortened| shortened.json.len() < value.len());
        shorter.unwrap_or_else(|| Shortened::unchanged(value))
    }

    fn string(&self, value: &Json, constraints: &Constraints<'_>, room: u64) -> Option<Shortened> {
        // Half, since escapes lengthen it.
        let shown = BEGINNING.min(room.saturating_sub(self.notice.len() as u64) / 2) as usize;
        let head = Payload::text(value.clone()).head(shown + 1);
        let beginning = String::from_utf8_lossy(&head[..text::char_boundary(&head, shown)]);
        let with_beginning = format!("{} It begins:\n{beginning}", self.notice);
        let text = if !beginning.is_empty() && constraints.admits_text(&with_beginning) {
            &with_beginning
        } else if constraints.admits_text(self.notice) {
            self.notice
        } else if constraints.admits_base64("") {
            ""
        } else {
            return None;
        };
        let change = Change::here(Kind::Replaced { original: value.clone() });
        Some(Shortened { json: Json::of(text), changes: vec![change] })
    }

    /// Keeps the elements that are required, and then as many as fit.
    fn array(
        &mut self,
        value: &Json,
        constraints: &Constraints<'_>,
        room: u64,
        depth: usize,
    ) -> Option<Shortened> {
        let required = constraints.required_elements();
        let mut kept = Vec::new();
        let mut changes = Vec::new();
        let mut len = 1;
        for (index, element) in value.elements().ok()?.enumerate() {
            let element = element.ok()?;
            let left = room.saturating_sub(len + 1);
            let is_required = required.is_none_or(|required| index < required);
            let share = left / required.unwrap_or(0).saturating_sub(index).max(1) as u64;
            // The last row that nearly fits is better left out than hollowed.
            let element = if is_required || (left >= SMALL && element.len() > room / 4) {
                self.shorten(&element, || constraints.element(index), share, depth)
            } else {
                Shortened::unchanged(&element)
            };
            if !is_required && element.json.len() > left {
                changes.push(Change::here(Kind::Cut { kept: index }));
                break;
            }
            len += element.json.len() + 1;
            if len > self.limit {
                return None;
            }
            changes
                .extend(element.changes.into_iter().map(|change| change.under(Step::Index(index))));
            kept.push(element.json);
        }
        Some(Shortened { json: Json::array(&kept), changes })
    }

    /// Shortens the largest members, and if that is not enough, leaves out the largest that it may.
    fn object(
        &mut self,
        value: &Json,
        constraints: &Constraints<'_>,
        room: u64,
        depth: usize,
    ) -> Option<Shortened> {
        let required = constraints.required_members();
        let may_omit =
            |key: &str| required.as_ref().is_some_and(|required| !required.contains(key));
        let (mut members, mut omitted) = read_members(value, may_omit)?;
        let mut len = 1 + members.iter().map(Member::len).sum::<u64>();
        let share = room / members.len().max(1) as u64;
        for index in largest_first(&members) {
            let Member { key, value, .. } = &mut members[index];
            let before = value.json.len();
            let wanted = before.saturating_sub(len.saturating_sub(room)).max(share);
            *value = self.shorten(&value.json, || constraints.member(key), wanted, depth);
            len -= before - value.json.len();
        }
        let mut is_kept = vec![true; members.len()];
        // Small members are not given up for a large one that has to stay.
        let required_members = members.iter().filter(|member| !may_omit(&member.key));
        let least: u64 = required_members.map(Member::len).sum();
        let room = if least > room { least + room } else { room };
        for index in largest_first(&members) {
            if len > room && may_omit(&members[index].key) {
                is_kept[index] = false;
                len -= members[index].len();
                omitted += 1;
            }
        }
        let mut changes =
            Vec::from_iter((omitted > 0).then(|| Change::here(Kind::Thinned { omitted })));
        let mut kept = Vec::new();
        for (member, _) in members.into_iter().zip(is_kept).filter(|(_, is_kept)| *is_kept) {
            let under_key = |change: Change| change.under(Step::Key(member.spelling.clone()));
            changes.extend(member.value.changes.into_iter().map(under_key));
            kept.push((member.spelling, member.value.json));
        }
        Some(Shortened { json: Object::from_iter(kept).to_json(), changes })
    }
}

impl Member {
    /// With its punctuation.
    fn len(&self) -> u64 {
        self.spelling.len() as u64 + self.value.json.len() + 4
    }
}

/// The members that may be kept, and how many others there are.
fn read_members(object: &Json, may_omit: impl Fn(&str) -> bool) -> Option<(Vec<Member>, usize)> {
    let mut cursor = Cursor::object(object).ok()?;
    let mut members = Vec::new();
    let mut omitted = 0;
    while let Some(spelling) = cursor.key().ok()? {
        let value = Shortened::unchanged(&cursor.value().ok()?);
        let key = key_of(&spelling);
        if members.len() >= MAX_MEMBERS && may_omit(&key) {
            omitted += 1;
        } else if members.len() < 2 * MAX_MEMBERS {
            members.push(Member { spelling, key, value });
        } else {
            return None;
        }
    }
    Some((members, omitted))
}

fn largest_first(members: &[Member]) -> Vec<usize> {
    let mut order: Vec<usize> = (0..members.len()).collect();
    order.sort_by_key(|&index| Reverse((members[index].len(), index)));
    order
}

fn key_of(spelling: &[u8]) -> String {
    serde_json::from_slice(&[b"\"", spelling, b"\""].concat()).unwrap_or_default()
}

fn put_picture(
    value: &Json,
    constraints: &Constraints<'_>,
    path: &[Step],
    data: &str,
    media_type: &str,
) -> Option<Json> {
    let (spelling, inner_path) = match path.split_last()? {
        (Step::Key(spelling), inner_path) => (spelling, inner_path),
        (&Step::Index(index), inner_path) => {
            let mut elements: Vec<Json> = value.elements().ok()?.collect::<Result<_, _>>().ok()?;
            let element = elements.get_mut(index)?;
            *element =
                put_picture(element, &constraints.element(index)?, inner_path, data, media_type)?;
            return Some(Json::array(&elements));
        }
    };
    let key = key_of(spelling);
    let inner_constraints = constraints.member(&key)?;
    let mut object = Object::parse(value).ok()?;
    let inner = if inner_path.is_empty() {
        let may_say_type = object.string("mimeType")? == media_type
            || constraints.member("mimeType")?.admits_text(media_type);
        object.set("mimeType", Json::of(media_type));
        (may_say_type && inner_constraints.admits_base64(data)).then(|| Json::of(data))?
    } else {
        put_picture(object.get(&key)?, &inner_constraints, inner_path, data, media_type)?
    };
    let members = object.members().map(|(other, value)| {
        (other.clone(), if *other == key.as_bytes() { &inner } else { value }.clone())
    });
    Some(Object::from_iter(members).to_json())
}
