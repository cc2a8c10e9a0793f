//! Reads what a guest's file says that it needs, as `guest_sdk::needs!` writes that.
//!
//! It is in custom sections of this name. Each record there ends with U+001E, and has a kind and
//! then its words, each after U+001F. A kind that is not known is passed over.

use wasmparser::BinaryReader;

use super::sections::{CUSTOM, MODULE, sections};
use crate::grants::{Need, Urgency, Want};

const SECTION: &str = "runner-needs-v1";

pub(crate) fn read(file: &[u8], is_component: bool) -> Vec<Need> {
    let modules = sections(file).filter(|(id, _)| is_component && *id == MODULE);
    let all = modules.flat_map(|(_, module)| sections(module)).chain(sections(file));
    let texts = all.filter(|(id, _)| *id == CUSTOM).filter_map(|(_, section)| {
        let mut reader = BinaryReader::new(section, 0);
        reader.read_string().ok().filter(|name| *name == SECTION)?;
        str::from_utf8(&section[reader.current_position()..]).ok()
    });
    texts.flat_map(|text| text.split('\u{1E}')).filter_map(parse).take(Need::MAX).collect()
}

fn parse(record: &str) -> Option<Need> {
    let (record, urgency) = match record.strip_prefix("optional_") {
        Some(rest) => (rest, Urgency::Optional),
        None => (record, Urgency::Required),
    };
    let (want, why) = match record.splitn(5, '\u{1F}').collect::<Vec<_>>()[..] {
        ["variable", name, why] => (Want::Variable(name.into()), why),
        ["secret", name, why] => (Want::Secret(name.into(), None), why),
        ["header_secret", name, host, why] => (Want::Secret(name.into(), Some(host.into())), why),
        ["host", host, why] => (Want::Host(host.into()), why),
        ["tcp", target, why] => (Want::Tcp(target.into()), why),
        ["folder", why] => (Want::Folder { writable: false }, why),
        ["writable_folder", why] => (Want::Folder { writable: true }, why),
        _ => return None,
    };
    Need::new(want, urgency, why)
}
