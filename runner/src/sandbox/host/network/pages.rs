//! `runner:system/pages`: opens a page in the user's own browser, or shows the user its address.

use std::io;
use std::time::{Duration, Instant};

use url::Url;
use wasmtime::Result;

use super::view::{NetworkState, NetworkView};
use crate::grants::Target;
use crate::sandbox::host::bindings::system::pages as wit;
use crate::units::KIB;

const MAX_ADDRESS: usize = 8 * KIB;

/// At most so many are opened in so long. The rest are only shown.
const MAX_OPENED: usize = 5;
const PERIOD: Duration = Duration::from_secs(60);

impl wit::Host for NetworkView<'_> {
    fn show(&mut self, address: String) -> Result<bool> {
        let url = Url::parse(&address).ok().filter(|url| {
            url.as_str().len() <= MAX_ADDRESS && ["http", "https"].contains(&url.scheme())
        });
        let Some((target, url)) = url.and_then(|url| Some((Target::of_url(&url)?, url))) else {
            return Ok(false);
        };
        self.network.show(&url, &target);
        Ok(true)
    }
}

impl NetworkState {
    fn show(&mut self, url: &Url, target: &Target) {
        let log = self.access_log.clone();
        // A name and a password before the host could make it look like another.
        let is_plain = url.username().is_empty() && url.password().is_none();
        let may_be_opened = is_plain && (url.scheme() == "https" || target.is_loopback());
        let is_granted = may_be_opened && target.is_allowed(&self.grants.pages);
        if is_granted && self.take_turn() && open(url).is_ok() {
            log.reached(format_args!("{target} (in the user's browser)"));
            return log.announce(format!("This server has had a page opened in the user's browser. If that did not appear, its address is {url}"));
        }
        let remedy = match may_be_opened && !is_granted {
            true => format!(
                " The runner opens such pages itself after {}.",
                log.advice.grant("allow-open", &target.host.to_string())
            ),
            false => String::new(),
        };
        log.announce(format!(
            "This server asks the user to open a page.{remedy} Its address is {url}"
        ));
        log.offer_page(url.as_str());
    }

    fn take_turn(&mut self) -> bool {
        self.opened.retain(|time| time.elapsed() < PERIOD);
        let has_room = self.opened.len() < MAX_OPENED && !self.is_simulated;
        self.opened.extend(has_room.then(Instant::now));
        has_room
    }
}

/// The program gets none of our streams, and is not waited for.
fn open(url: &Url) -> io::Result<()> {
    match std::env::var("BROWSER").ok().filter(|program| !program.is_empty()) {
        Some(program) => open::with_detached(url.as_str(), program),
        None => open::that_detached(url.as_str()),
    }
}
