use std::io::Write;
use std::sync::Arc;

use rand::RngExt;
use serde_json::Value;

use super::*;
use crate::testing::{Rng, chunked, pick, seeded};

pub(crate) fn scratch() -> Scratch {
    let spilled = crate::backlog::Backlog::new(usize::MAX);
    Arc::new(move || Ok(SpillFile { file: tempfile::tempfile()?, charge: spilled.charge(0) }))
}

/// A string literal that is dense in everything a split could land inside.
pub(crate) fn random_string(rng: &mut Rng) -> String {
    const PARTS: &[&str] = &[
        "a",
        "plain ascii text",
        "é",
        "語",
        "🦀",
        r"\n",
        r"\\",
        r#"\""#,
        r"\/",
        r"\u0041",
        r"\u00e9",
        r"\ud83e\udd80",
        r"\uD83E\uDD80",
        r"\u0000",
        r"\\\\",
        r"\\u",
        "{",
        "]",
        ",",
        ":",
        "\x7f",
    ];
    let parts: String = (0..rng.random_range(0..12)).map(|_| pick(rng, PARTS)).collect();
    format!("\"{parts}\"")
}

pub(crate) fn random_value(rng: &mut Rng, depth: usize) -> String {
    let space = pick(rng, &["", "", " ", "\t", "\r"]);
    let count = rng.random_range(0..4);
    let value = match rng.random_range(if depth == 0 { 2 } else { 0 }..4) {
        0 => {
            let member =
                |_| format!("{}{space}:{}", random_string(rng), random_value(rng, depth - 1));
            format!("{{{}{space}}}", (0..count).map(member).collect::<Vec<_>>().join(","))
        }
        1 => {
            let elements: Vec<_> = (0..count).map(|_| random_value(rng, depth - 1)).collect();
            format!("[{space}{}]", elements.join(","))
        }
        2 => random_string(rng),
        _ => {
            pick(rng, &["0", "-0", "17", "-1.25", "1e9", "2.5E-3", "true", "false", "null"]).into()
        }
    };
    format!("{space}{value}{space}")
}

/// The same text, seen through windows that end every few bytes.
pub(crate) fn fragmented(rng: &mut Rng, text: &[u8]) -> Json {
    let max = pick(rng, &[1, 3, 40]);
    let pieces = chunked(rng, text, max).into_iter();
    Json::Joined(pieces.map(|piece| Json::Memory(piece.to_vec().into())).collect())
}

fn validate<'a>(chunks: impl IntoIterator<Item = &'a [u8]>) -> Result<(Vec<u8>, bool), Invalid> {
    let (mut validator, mut out) = (Validator::default(), Vec::new());
    chunks.into_iter().try_for_each(|chunk| validator.push(chunk, &mut out))?;
    Ok((out, validator.finish()?))
}

/// Parses using only our own walking and decoding.
fn walk(json: &Json) -> Value {
    if json.is_object() {
        let (mut cursor, mut map) = (Cursor::object(json).unwrap(), serde_json::Map::new());
        while let Some(key) = cursor.key().unwrap() {
            let key = walk(&Builder::default().raw("\"").raw(key).raw("\"").finish());
            map.insert(key.as_str().unwrap().into(), walk(&cursor.value().unwrap()));
        }
        map.into()
    } else if json.is_array() {
        json.elements().unwrap().map(|element| walk(&element.unwrap())).collect()
    } else if json.is_string() {
        let mut text = Vec::new();
        json.decode_string(&mut text).unwrap();
        String::from_utf8(text).unwrap().into()
    } else {
        json.parse().unwrap()
    }
}

#[test]
fn valid_text_means_what_serde_json_says_however_it_is_split() {
    seeded(2000, |rng| {
        let text = random_value(rng, 4);
        let expected: Value = serde_json::from_str(&text).unwrap();
        let (out, repaired) = validate(text.as_bytes().chunks(1)).unwrap();
        assert_eq!(validate(chunked(rng, text.as_bytes(), 20)), Ok((out.clone(), false)));
        assert!(!repaired && !out.contains(&b'\r'));
        assert_eq!(walk(&fragmented(rng, &out)), expected);
        assert_eq!(walk(&Json::Memory(out.into())), expected);
    });
}

#[test]
fn damaged_text_is_refused_when_serde_json_refuses_it() {
    seeded(20_000, |rng| {
        let mut text = random_value(rng, 3).into_bytes();
        let at = rng.random_range(..text.len());
        match rng.random_range(0..3) {
            0 => drop(text.remove(at)),
            1 => text.truncate(at),
            _ => text[at] = pick(rng, b"\"\\{}[],:0-.eu d\x01\xff\xe2"),
        }
        let ours = validate([&text[..]]);
        assert_eq!(validate(text.chunks(1)), ours);
        // Skipping a value, serde_json checks its grammar and not its Unicode, as we do.
        let theirs = serde_json::from_slice::<serde::de::IgnoredAny>(&text);
        assert_eq!(ours.is_ok(), theirs.is_ok(), "{}", text.escape_ascii());
        if let Ok((out, _)) = ours
            && let Err(error) = serde_json::from_slice::<Value>(&out)
        {
            assert!(error.to_string().contains("number out of range"), "{error}");
        }
    });
}

#[test]
fn bad_unicode_is_replaced() {
    for (text, expected) in [
        (&b"\"a\xffb\xe8\xaa\""[..], "\"a\u{FFFD}b\u{FFFD}\""),
        (br#""\ud83e""#, "\"\u{FFFD}\""),
        (br#""\udd80\ud83e\udd80""#, "\"\u{FFFD}\\ud83e\\udd80\""),
        (br#""\ud83e\u0041\ud83e\n""#, "\"\u{FFFD}\\u0041\u{FFFD}\\n\""),
    ] {
        for size in 1..=text.len() {
            assert_eq!(validate(text.chunks(size)), Ok((expected.into(), true)));
        }
    }
}

#[test]
fn depth_is_limited() {
    let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
    assert!(validate([nested(MAX_DEPTH).as_bytes()]).is_ok());
    assert_eq!(validate([nested(MAX_DEPTH + 1).as_bytes()]), Err(Invalid::TooDeep(512)));
}

#[test]
fn a_key_cannot_hide_behind_escapes_or_repeats() {
    let mut object = Object::parse(&Json::literal(r#"{"name":1,"x":1.50,"n\u0061me":2}"#)).unwrap();
    assert_eq!(object.get_as("name"), Some(2));
    object.set("name", Json::of(&3));
    assert!(object.to_json().is(r#"{"name":3,"x":1.50}"#));
    assert_eq!((object.len(), Object::default().len()), (19, 2));
}

#[test]
fn width_is_limited() {
    let wide = |members| Json::Memory(format!("{{{}}}", vec!["\"k\":0"; members].join(",")).into());
    assert!(Object::parse(&wide(1024)).is_ok());
    assert!(matches!(Object::parse(&wide(1025)), Err(Error::TooWide)));
}

#[test]
fn the_spool_spills_one_byte_past_large() {
    for (len, spilled) in [(LARGE, false), (LARGE + 1, true)] {
        let text = format!("[\"{}\",7]", "x".repeat(len - 6));
        let mut spool = Spool::new(Some(scratch()));
        spool.write_all(text.as_bytes()).unwrap();
        let json = spool.finish().unwrap();
        assert_eq!(json.is_spilled(), spilled);
        assert_eq!(walk(&json), serde_json::from_str::<Value>(&text).unwrap());
    }
}

#[test]
fn an_object_has_the_same_members_in_memory_as_in_windows_and_damage_never_panics() {
    seeded(2000, |rng| {
        let (mut text, _) = validate([random_value(rng, 3).as_bytes()]).unwrap();
        let members = |json: &Json| Object::parse(json).ok().map(|it| it.to_json().load().unwrap());
        assert_eq!(members(&Json::Memory(text.clone().into())), members(&fragmented(rng, &text)));
        let at = rng.random_range(..text.len());
        text[at] = pick(rng, b"\"\\{}[],: ");
        members(&Json::Memory(text[..rng.random_range(at..text.len())].to_vec().into()));
        members(&Json::Memory(text.into()));
    });
}

#[test]
fn a_special_byte_is_found_at_every_place_in_a_long_string() {
    for before in 0..300 {
        let string =
            |special: &[u8]| [b"\"", &[b'x'; 300][..before], special, &[b'y'; 200], b"\""].concat();
        assert_eq!(validate([&string(b"\n")[..]]), Err(Invalid::Syntax(before as u64 + 1)));
        assert_eq!(validate([&string(b"\"")[..]]), Err(Invalid::Syntax(before as u64 + 2)));
        assert_eq!(validate([&string(b"\\q")[..]]), Err(Invalid::Syntax(before as u64 + 1)));
        assert_eq!(validate([&string(b"\xff")[..]]), Ok((string("\u{FFFD}".as_bytes()), true)));
    }
}

#[test]
fn large_text_stays_in_memory_while_it_fits_the_shared_budget() {
    let budget = crate::backlog::Backlog::new(2 * spool::MAX_IN_MEMORY);
    let collect = |len: usize| {
        let mut spool = Spool::new(Some(scratch()));
        spool.make_room(len, &budget);
        spool.write_all(&vec![b'1'; len]).unwrap();
        spool.finish().unwrap()
    };
    assert!(collect(spool::MAX_IN_MEMORY + 1).is_spilled());
    let [first, second, third] = [spool::MAX_IN_MEMORY, LARGE + 1, LARGE + 1].map(collect);
    assert_eq!([&first, &second, &third].map(Json::is_spilled), [false, false, true]);
    assert!(!collect(LARGE).is_spilled());
    drop(first);
    assert!(!collect(LARGE + 1).is_spilled());
}
