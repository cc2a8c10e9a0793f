//! The machine's time zone.

use std::{env, fs};

const UTC: &str = "UTC";

/// The runner's `TZ`, or else the system's zone as it is now, spelled for a `TZ` where none of this
/// machine's files are.
pub(crate) fn time_zone() -> String {
    let chosen = env::var("TZ").ok().and_then(|setting| named_by(&setting));
    let zone = chosen.or_else(|| iana_time_zone::get_timezone().ok());
    zone.filter(|name| !["", "Etc/UTC"].contains(&name.as_str())).unwrap_or_else(|| UTC.into())
}

/// `TZ` may be the path of a zone's file, or of a link to one.
fn named_by(setting: &str) -> Option<String> {
    let setting = setting.strip_prefix(':').unwrap_or(setting);
    if !setting.starts_with('/') {
        return Some(setting.into());
    }
    let name_in = |path: &str| Some(path.rsplit_once("/zoneinfo/")?.1.to_owned());
    name_in(setting).or_else(|| name_in(fs::read_link(setting).ok()?.to_str()?))
}
