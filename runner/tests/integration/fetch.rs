//! The `fetch` sample.

use crate::support::*;

const PAGE: &[u8] = b"<html><head><meta charset='iso-8859-1'><script>evil()</script></head>
    <body><h1>Caf\xE9</h1><p>See <a href='menu'>the <b>menu</b></a>.</p></body></html>";

fn site(elsewhere: String) -> (Web, Client) {
    let web = Web::start(move |path| match path {
        "/a/page" => response("200 OK", &["Content-Type: text/html"], PAGE),
        "/moved" => response("302 Found", &["Location: /a/page"], ""),
        "/away" => response("302 Found", &[&format!("Location: {elsewhere}")], ""),
        "/loop" => response("307 Temporary Redirect", &["Location: /loop"], ""),
        "/text" => response("200 OK", &["Content-Type: text/plain"], "一二三四五"),
        "/picture" => response("200 OK", &["Content-Type: image/png"], b"\x89PNG\0"),
        _ => response("404 Not Found", &[], "nothing here"),
    });
    let client = serve("fetch", &format!("--no-prefix --instances 4 --allow-host {}", web.host()));
    (web, client)
}

#[test]
fn a_page_becomes_markdown_with_absolute_links() {
    let (web, mut client) = site(String::new());
    let expected = format!(
        "[Redirected to {}]\n\n# Café\n\nSee [the **menu**]({}).",
        web.url("/a/page"),
        web.url("/a/menu")
    );
    assert_eq!(text(&client.call("fetch", json!({ "url": web.url("/moved") }))), expected);
}

#[test]
fn text_is_paged_by_characters() {
    let (web, mut client) = site(String::new());
    let mut part = |offset| {
        client.call("fetch", json!({ "url": web.url("/text"), "offset": offset, "length": 3 }))
    };
    assert_eq!(text(&part(0)), "一二三\n\n[Characters 0 to 3 of 5. Continue with offset 3.]");
    assert_eq!(text(&part(3)), "四五");
    assert_has(failure(&part(5)), &["ends at character 5"]);
}

#[test]
fn a_redirect_out_of_the_grant_is_not_followed() {
    let other = Web::start(|_| response("200 OK", &[], "secret"));
    let (web, mut client) = site(other.url("/"));
    let refused = client.call("fetch", json!({ "url": web.url("/away") }));
    assert_has(failure(&refused), &["redirects to", "not granted"]);
    assert_has(denial(&refused), &[&format!("--allow-host {}", other.host())]);
    assert!(other.requests().is_empty());
}

#[test]
fn what_cannot_be_read_says_why() {
    let (web, mut client) = site(String::new());
    for (url, cause) in [
        (web.url("/loop"), "more than 10 times"),
        (web.url("/picture"), "5 bytes of binary data (image/png)"),
        (web.url("/missing"), "404 Not Found.\nnothing here"),
        ("ftp://localhost/".into(), "not an http or https URL"),
        ("page".into(), "not a URL"),
    ] {
        assert_has(failure(&client.call("fetch", json!({ "url": url }))), &[cause]);
    }
}
