//! Puts the secrets that the runner holds into requests, and takes them out of responses.

use http::header::{ACCEPT_ENCODING, CONTENT_ENCODING, CONTENT_LENGTH, IF_RANGE, RANGE};
use http::{HeaderMap, HeaderName, HeaderValue, Method, Request, Response, StatusCode};

use super::Error;
use crate::grants::{HeldSecret, Scrubber, Target};

/// Why a request went without the secret of this name. It is put among the extensions of a
/// response that refuses the request.
#[derive(Clone)]
pub(crate) enum Withheld {
    /// The stand-in went to a host that the secret is not for.
    OtherHost(String, Target),
    Unencrypted(String, Target),
    /// The host is the secret's, but no header had the stand-in.
    NotInHeaders(String, Target),
}

/// What is left to do once a request has been given its secrets.
pub(super) struct Exchange {
    target: Target,
    is_head: bool,
    scrubber: Option<Scrubber>,
    withheld: Option<Withheld>,
}

impl Exchange {
    pub(super) fn begin<B>(
        request: &mut Request<B>,
        secrets: &[HeldSecret],
        target: &Target,
        is_secure: bool,
    ) -> Self {
        let is_head = request.method() == Method::HEAD;
        let (headers, mut withheld) = (request.headers_mut(), None);
        for secret in secrets {
            withheld = withheld.or(give(headers, secret, target, is_secure));
        }
        let scrubber = Scrubber::new(secrets.iter().filter(|secret| secret.is_known_to(target)));
        if scrubber.is_some() {
            // An echo that was compressed, or fetched a part at a time, would not be recognised.
            headers.insert(ACCEPT_ENCODING, HeaderValue::from_static("identity"));
            headers.remove(RANGE);
            headers.remove(IF_RANGE);
        }
        Self { target: target.clone(), is_head, scrubber, withheld }
    }

    /// Whether the server knows a secret that the guest must not.
    pub(super) fn is_scrubbed(&self) -> bool {
        self.scrubber.is_some()
    }

    /// Scrubs the response's head, and returns what its body must go through.
    pub(super) fn finish<B>(self, response: &mut Response<B>) -> Result<Option<Scrubber>, Error> {
        let is_refusal = [StatusCode::BAD_REQUEST, StatusCode::UNAUTHORIZED, StatusCode::FORBIDDEN]
            .contains(&response.status());
        if let Some(withheld) = self.withheld.filter(|_| is_refusal) {
            response.extensions_mut().insert(withheld);
        }
        let Some(scrubber) = self.scrubber else { return Ok(None) };
        let headers = response.headers_mut();
        if headers.get_all(CONTENT_ENCODING).iter().any(|coding| coding != "identity") {
            return Err(Error::Compressed(self.target));
        }
        let is_telling =
            |name: &&HeaderName| scrubber.scrub(name.as_ref()) != name.as_str().as_bytes();
        for name in headers.keys().filter(is_telling).cloned().collect::<Vec<_>>() {
            headers.remove(name);
        }
        for value in headers.values_mut() {
            let scrubbed = HeaderValue::from_bytes(&scrubber.scrub(value.as_bytes()));
            *value = scrubbed.expect("a stand-in is fit for a header");
        }
        // A stand-in is not as long as its secret.
        if !self.is_head {
            headers.remove(CONTENT_LENGTH);
        }
        Ok(Some(scrubber))
    }
}

fn give(
    headers: &mut HeaderMap,
    secret: &HeldSecret,
    target: &Target,
    is_secure: bool,
) -> Option<Withheld> {
    let exchanged = headers.values_mut().filter_map(|value| {
        let real = HeaderValue::from_bytes(&secret.put_into(value.as_bytes())?).ok()?;
        Some((value, real))
    });
    let exchanged: Vec<_> = exchanged.collect();
    let cause = match (exchanged.is_empty(), secret.is_for(target)) {
        (true, false) => return None,
        (true, true) => Withheld::NotInHeaders,
        (false, false) => Withheld::OtherHost,
        (false, true) if !is_secure && !target.is_loopback() => Withheld::Unencrypted,
        (false, true) => {
            for (value, real) in exchanged {
                *value = real;
            }
            return None;
        }
    };
    Some(cause(secret.name.clone(), target.clone()))
}
