//! The names that tools and prompts are published under, and the URIs that templates cover.
//!
//! A name depends only on its own guest and tool, never on what else is served or started first.

use sha2::{Digest, Sha256};

/// Model APIs allow 64 characters, and clients add a prefix of their own.
const MAX_NAME: usize = 48;
const SEPARATOR: &str = "__";
/// The length of `-` and the hash, on a name that had to be changed.
const HASH: usize = 9;
/// How much of a long prefix survives in a shortened name.
const SHORT_PREFIX: usize = 16;

/// The guest's part of its tools' names. It never holds the separator, or ends in half of one, so
/// guests with different prefixes cannot spell the same name.
pub(crate) fn prefix(guest: &str) -> String {
    let plain = sanitize(guest);
    let plain = plain.split('_').filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_");
    if plain.starts_with(|c: char| c.is_ascii_alphabetic()) && guest.is_ascii() {
        return plain;
    }
    let lead = if plain.starts_with(|c: char| c.is_ascii_alphabetic()) { "" } else { "g" };
    // Names in other scripts would otherwise all come out alike.
    let mark = if guest.is_ascii() { String::new() } else { format!("-{}", &hash(guest, "")[..4]) };
    format!("{lead}{plain}{mark}")
}

/// `<guest>__<tool>` where that is a valid name, and otherwise the nearest thing plus a hash.
pub(crate) fn published(guest: &str, tool: &str) -> String {
    let (prefix, plain) = (prefix(guest), sanitize(tool));
    if plain == tool && prefix.len() + SEPARATOR.len() + tool.len() <= MAX_NAME {
        return format!("{prefix}{SEPARATOR}{tool}");
    }
    let room = MAX_NAME - SEPARATOR.len() - HASH;
    let prefix = &prefix[..prefix.len().min(room.saturating_sub(plain.len()).max(SHORT_PREFIX))];
    let plain = &plain[..plain.len().min(room - prefix.len())];
    format!("{prefix}{SEPARATOR}{plain}-{}", hash(guest, tool))
}

/// What [`published`] would be if a name could have any length, and needed no hash.
pub(crate) fn in_full(guest: &str, tool: &str) -> String {
    format!("{}{SEPARATOR}{}", prefix(guest), sanitize(tool))
}

/// Whether `name` could be one of `guest`'s published names.
pub(crate) fn could_publish(guest: &str, name: &str) -> bool {
    let stem = format!("{}{SEPARATOR}", prefix(guest));
    name.starts_with(&stem[..stem.len().min(SHORT_PREFIX)])
}

/// Whether `name` has the form of a published one.
pub(crate) fn has_prefix(name: &str) -> bool {
    name.contains(SEPARATOR)
}

/// Whether `name` has the form of one that is published for this guest.
pub(crate) fn is_of(guest: &str, name: &str) -> bool {
    name.strip_prefix(guest).is_some_and(|rest| rest.starts_with(SEPARATOR))
}

/// How many bytes of `uri` the template spells out, if it could stand for it. Any expression
/// stands for anything: the guest has the last word.
pub(crate) fn fit(template: &str, uri: &str) -> Option<usize> {
    let mut literals =
        template.split('{').map(|part| part.split_once('}').map_or(part, |(_, rest)| rest));
    let spelled = literals.clone().map(str::len).sum();
    let rest = uri.strip_prefix(literals.next()?)?;
    let Some(last) = literals.next_back() else { return rest.is_empty().then_some(spelled) };
    literals
        .try_fold(rest.strip_suffix(last)?, |rest, literal| Some(rest.split_once(literal)?.1))?;
    Some(spelled)
}

fn sanitize(name: &str) -> String {
    name.chars().map(|c| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' }).collect()
}

fn hash(guest: &str, tool: &str) -> String {
    let digest = Sha256::new().chain_update(guest).chain_update([0]).chain_update(tool).finalize();
    format!("{digest:x}")[..HASH - 1].into()
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use rand::RngExt;

    use super::*;
    use crate::testing::{Rng, pick, seeded};

    fn random_name(rng: &mut Rng) -> String {
        let parts = ["a", "b", "_", "__", "-", ".", " ", "3", "é", "語", "a-rather-long-stretch"];
        (0..rng.random_range(1..7)).map(|_| pick(rng, &parts)).collect()
    }

    #[test]
    fn every_name_is_valid_and_belongs_to_one_tool() {
        seeded(20, |rng| {
            let mut seen = HashMap::new();
            for _ in 0..1000 {
                let (guest, tool) = (random_name(rng), random_name(rng));
                let name = published(&guest, &tool);
                assert!(name.len() <= MAX_NAME && name == sanitize(&name), "{name}");
                assert!(name.starts_with(|c: char| c.is_ascii_alphabetic()), "{name}");
                assert!(could_publish(&guest, &name), "{guest} {name}");
                let owner = (prefix(&guest), tool);
                assert_eq!(*seen.entry(name).or_insert(owner.clone()), owner);
            }
        });
    }

    #[test]
    fn a_template_fits_by_its_literal_parts() {
        for (template, uri, expected) in [
            ("a://{x}/b/{y}.txt", "a://1/2/b/3.txt", Some(11)),
            ("a://{x}{?y,z}", "a://1?y=2", Some(4)),
            ("a://{x}/b/{y}", "a://1/c/2", None),
            ("a://{x}.txt", "a://1.png", None),
            ("a://b", "a://bc", None),
        ] {
            assert_eq!(fit(template, uri), expected, "{template} {uri}");
        }
    }

    #[test]
    fn a_name_is_shortened_only_past_the_limit() {
        assert_eq!(published("g", &"t".repeat(45)), format!("g__{}", "t".repeat(45)));
        assert!(published("g", &"t".repeat(46)).starts_with(&format!("g__{}-", "t".repeat(36))));
    }
}
