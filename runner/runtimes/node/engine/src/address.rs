//! URLs, by the WHATWG's standard.

use rquickjs::convert::List;
use rquickjs::function::Func;
use rquickjs::{Object, Result};
use url::{Url, quirks};

use crate::bytes::Bytes;

/// The whole of it, then where its parts are. As `ParsedUrl` in `js/host.ts`.
type Parsed = List<(String, u32, u32, u32, u32, Option<u16>, u32, Option<u32>, Option<u32>)>;

pub(crate) fn add<'js>(host: &Object<'js>) -> Result<()> {
    host.set("parseUrl", Func::from(parse))?;
    host.set("changeUrl", Func::from(change))?;
    let to_ascii = |name: Bytes<'js>| idna::domain_to_ascii(&name.as_text()).unwrap_or_default();
    host.set("domainToAscii", Func::from(to_ascii))?;
    host.set("domainToUnicode", Func::from(|name: String| idna::domain_to_unicode(&name).0))
}

fn parse(text: Bytes<'_>, base: Option<Bytes<'_>>) -> Option<Parsed> {
    let base = base.map(|base| Url::parse(&base.as_text())).transpose().ok()?;
    Url::options().base_url(base.as_ref()).parse(&text.as_text()).ok().map(parts)
}

/// `part` is the name of a property of `URL`. It returns nothing if the value is refused.
fn change(href: String, part: String, value: Bytes<'_>) -> Option<Parsed> {
    let (mut parsed, value) = (Url::parse(&href).ok()?, value.as_text());
    let url = &mut parsed;
    match part.as_str() {
        "protocol" => quirks::set_protocol(url, &value).ok()?,
        "username" => quirks::set_username(url, &value).ok()?,
        "password" => quirks::set_password(url, &value).ok()?,
        "host" => quirks::set_host(url, &value).ok()?,
        "hostname" => quirks::set_hostname(url, &value).ok()?,
        "port" => quirks::set_port(url, &value).ok()?,
        "pathname" => quirks::set_pathname(url, &value),
        "search" => quirks::set_search(url, &value),
        "hash" => quirks::set_hash(url, &value),
        _ => quirks::set_href(url, &value).ok()?,
    }
    Some(parts(parsed))
}

fn parts(mut url: Url) -> Parsed {
    // The standard has come to escape this since the crate was written.
    if url.path().contains('^') && !url.cannot_be_a_base() {
        url.set_path(&url.path().replace('^', "%5E"));
    }
    let at = quirks::internal_components(&url);
    List((
        url.into(),
        at.scheme_end,
        at.username_end,
        at.host_start,
        at.host_end,
        at.port,
        at.path_start,
        at.query_start,
        at.fragment_start,
    ))
}
