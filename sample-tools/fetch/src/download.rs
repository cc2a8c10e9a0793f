//! Gets what is at an address, and decodes it if it is text.

use std::borrow::Cow;
use std::io::Read;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::Encoding;
use guest_sdk::Result;
use guest_sdk::http::{self, Request, Uri, header};
use url::Url;

use crate::html;

const MAX_BODY: u64 = 8 << 20;
const MAX_REFRESHES: usize = 3;

/// How far into a document its encoding may be declared.
const HEAD: usize = 1024;

/// Of a page that tells of an error.
const SHOWN: usize = 1000;

pub(crate) struct Download {
    /// Where it was found, after any redirects.
    pub url: Url,
    /// In lower case, with no parameters.
    pub media_type: String,
    pub bytes: Vec<u8>,
    declared: Option<&'static Encoding>,
}

impl Download {
    /// With `refreshes`, it goes on to wherever a page sends a browser at once.
    pub(crate) fn get(url: &Url, refreshes: bool) -> Result<Self> {
        let mut download = Self::request(url)?;
        if !refreshes {
            return Ok(download);
        }
        for _ in 0..MAX_REFRESHES {
            let Some(next) = download.refresh() else { break };
            download = Self::request(&next).map_err(|error| {
                format!("{} sends a browser on to {next}. {error}", download.url)
            })?;
        }
        Ok(download)
    }

    pub(crate) fn is_html(&self) -> bool {
        self.media_type.contains("html")
            || (self.media_type.is_empty() && head(&self.bytes).contains("<html"))
    }

    pub(crate) fn text(&self) -> Result<Cow<'_, str>> {
        let encoding = self.declared.unwrap_or_else(|| {
            let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
            detector.feed(&self.bytes, true);
            detector.guess(None, Utf8Detection::Allow)
        });
        let (text, ..) = encoding.decode(&self.bytes);
        if text.contains('\0') && !self.is_html() {
            let (url, size, kind) = (&self.url, self.bytes.len(), &self.media_type);
            return Err(format!(
                "{url} is {size} bytes of binary data ({kind}), which this tool does not show."
            )
            .into());
        }
        Ok(text)
    }

    fn request(url: &Url) -> Result<Self> {
        let request = Request::get(&url[..url::Position::AfterQuery])
            .header(header::USER_AGENT, concat!("runner-fetch/", env!("CARGO_PKG_VERSION")))
            .header(header::ACCEPT, "text/markdown, text/html;q=0.9, */*;q=0.5");
        let (parts, body) = http::follow(request.body([])?)?.into_parts();
        let url = Url::parse(&parts.extensions.get().map(Uri::to_string).unwrap_or_default())?;
        let header =
            |name| parts.headers.get(name).and_then(|it| it.to_str().ok()).unwrap_or_default();
        let compression = header(header::CONTENT_ENCODING);
        if !matches!(compression, "" | "identity") {
            return Err(format!(
                "{url} came compressed as {compression}, which this tool cannot undo."
            )
            .into());
        }
        let mut bytes = Vec::new();
        body.take(MAX_BODY + 1)
            .read_to_end(&mut bytes)
            .map_err(|error| format!("{url} broke off: {error}"))?;
        if bytes.len() as u64 > MAX_BODY {
            return Err(format!("{url} is over 8 MiB, the most that this tool reads.").into());
        }
        let content_type = header(header::CONTENT_TYPE).to_lowercase();
        let media_type = content_type.split(';').next().unwrap_or_default().trim().into();
        let declared = encoding_after("charset=", &content_type).or_else(|| declared_in(&bytes));
        let download = Self { url, media_type, bytes, declared };
        if parts.status.is_success() {
            return Ok(download);
        }
        let said = download.text().unwrap_or_default();
        let said = if download.is_html() { html::plain_text(&said) } else { said.into() };
        let said: String = said.chars().take(SHOWN).collect();
        Err(format!("{} answered {}.\n{said}", download.url, parts.status).trim_end().into())
    }

    fn refresh(&self) -> Option<Url> {
        let text = self.is_html().then(|| self.text().ok())??;
        let mut next = self.url.join(&html::refresh(&text)?).ok()?;
        next.set_fragment(None);
        (next != self.url).then_some(next)
    }
}

fn head(bytes: &[u8]) -> String {
    String::from_utf8_lossy(&bytes[..bytes.len().min(HEAD)]).to_lowercase()
}

/// What a `<meta>` or an XML declaration names.
fn declared_in(bytes: &[u8]) -> Option<&'static Encoding> {
    let head = head(bytes);
    let in_xml = head.strip_prefix("<?xml").and_then(|rest| encoding_after("encoding=", rest));
    let in_html = || encoding_after("charset=", head.split_once("<meta")?.1);
    in_xml.or_else(in_html).map(Encoding::output_encoding)
}

fn encoding_after(key: &str, text: &str) -> Option<&'static Encoding> {
    let name = text.split_once(key)?.1.trim_start_matches(['"', '\'']);
    Encoding::for_label(name.split(['"', '\'', ';', ' ', '>', '/']).next()?.as_bytes())
}
