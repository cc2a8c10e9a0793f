//! Stands in for the user's own browser, which the runner is told of in `BROWSER`.

use std::fs;
use std::io::{Read, Write};
use std::net::TcpStream;

use url::{Position, Url};

use super::client::PATIENCE;
use super::{Setup, comes_true};

impl Setup {
    /// Its browser only notes the addresses that it is given.
    pub(crate) fn with_users_browser(self) -> Self {
        let (program, opened) = (self.path("users-browser"), self.path("opened"));
        let script = format!("echo \"$1\" >> '{}'", opened.display());
        let setup = self.script("users-browser", &script).put("opened", "");
        setup.env("BROWSER", program.to_str().unwrap())
    }

    /// Waits for one to be opened, and forgets it.
    pub(crate) fn opened_page(&self) -> Url {
        assert!(comes_true(PATIENCE, || self.read("opened").ends_with('\n')));
        let page = self.read("opened").trim_end().parse().unwrap();
        fs::write(self.path("opened"), "").unwrap();
        page
    }
}

/// Returns the whole response.
pub(crate) fn visit(url: &Url) -> String {
    let mut stream = TcpStream::connect(("127.0.0.1", url.port().unwrap())).unwrap();
    let (target, host) = (&url[Position::BeforePath..], url.authority());
    write!(stream, "GET {target} HTTP/1.1\r\nHost: {host}\r\nConnection: close\r\n\r\n").unwrap();
    let mut response = String::new();
    stream.read_to_string(&mut response).unwrap();
    response
}
