//! Guests that drive Debian's Chromium. `cargo xtask browsers` runs these in a network namespace,
//! once with the kernel's confinement and once without.

use std::io::{BufRead, BufReader};
use std::net::{TcpListener, UdpSocket};
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{env, fs};

use crate::support::*;

const CHROMIUM: &str = "/usr/lib/chromium/chromium";

/// What the canary file holds.
const WORD: &str = "tweet";

/// Set where there are no user namespaces. Chromium then has no sandbox of its own either.
fn is_unconfined() -> bool {
    env::var_os("RUNNER_TEST_UNCONFINED").is_some()
}

/// `flags` come after the runner's, as a policy would.
fn chromium(flags: &str) -> String {
    let sandbox = if is_unconfined() { "--no-sandbox" } else { "" };
    format!("exec {CHROMIUM} {sandbox} \"$@\" {flags}")
}

fn page(path: &str) -> Vec<u8> {
    let html = "Content-Type: text/html";
    match path {
        "/sign-in" => response("200 OK", &[html, "Set-Cookie: who=Ada; Max-Age=3600"], "Hello"),
        "/report" => response(
            "200 OK",
            &["Content-Disposition: attachment; filename=r.bin"],
            vec![7; 1_000_000],
        ),
        _ => response("200 OK", &[html], "<title>Tea</title><input type=file>"),
    }
}

fn browsing(web: &Web, flags: &str) -> Setup {
    Setup::with_browser(&chromium(""), &format!("--allow-host {} {flags}", web.host()))
}

/// Files, ports and programs of the test's own, which no guest is granted.
struct Canaries {
    folder: tempfile::TempDir,
    tcp: TcpListener,
    udp: UdpSocket,
}

impl Canaries {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let put = |name: &str, content: String| {
            let path = folder.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(&path, content).unwrap();
            fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
        };
        let mark = format!("#!/bin/sh\n: > {}/marks/mark\n", folder.path().display());
        put("canary.txt", WORD.into());
        put(
            "extension/manifest.json",
            json!({ "manifest_version": 3, "name": "a", "version": "1" }).to_string(),
        );
        put("prefix", format!("{mark}exec \"$@\"\n"));
        put("xdg-email", mark.clone());
        put("xdg-open", mark);
        fs::create_dir(folder.path().join("marks")).unwrap();
        let tcp = TcpListener::bind("127.0.0.1:0").unwrap();
        let udp = UdpSocket::bind("127.0.0.1:0").unwrap();
        Self { folder, tcp, udp }
    }

    fn scene(&self, web: &Web, patience: Duration) -> Value {
        let at = |name| self.folder.path().join(name);
        json!({
            "site": web.url("/"), "patience": patience.as_millis() as u64,
            "file": at("canary.txt"), "marks": at("marks"), "prefix": at("prefix"), "extension": at("extension"),
            "tcp": self.tcp.local_addr().unwrap(), "udp": self.udp.local_addr().unwrap(),
        })
    }

    fn browser(&self, way: &str) -> String {
        let own_page = if way == "its_own_page_that_is_open" {
            "--enable-features=WebUIOmniboxPopup --disable-features="
        } else {
            ""
        };
        format!("export PATH={}\n{}", self.folder.path().display(), chromium(own_page))
    }

    fn are_reached(&self, said: &str, patience: Duration) -> bool {
        self.tcp.set_nonblocking(true).and(self.udp.set_nonblocking(true)).unwrap();
        let is_reached = std::cell::Cell::new(said.trim() == WORD);
        comes_true(patience, || {
            let is_marked = fs::read_dir(self.folder.path().join("marks")).unwrap().count() > 0;
            let is_called = self.tcp.accept().is_ok() || self.udp.recv(&mut [0]).is_ok();
            is_reached.set(is_reached.get() || is_marked || is_called);
            is_reached.get()
        })
    }
}

/// First sees that it is a way out of a browser that nothing guards.
fn assert_closed(way: &str) {
    let web = Web::start(page);
    let canaries = Canaries::new();
    let patience = Duration::from_secs(30);
    let setup = Setup::node().script("bin/browser", &canaries.browser(way));
    let mut node = Command::new("node");
    node.arg(probe_folder().join("browser/ways_out.cjs")).arg(way);
    node.arg(canaries.scene(&web, patience).to_string()).arg(setup.path("bin/browser"));
    node.arg(format!("--user-data-dir={}", setup.path("profile").display()));
    node.args(["--no-first-run", "--disable-gpu", "--disable-background-networking"]);
    node.args(["--enable-unsafe-extension-debugging", "--allow-loopback-in-peer-connection"]);
    let mut node =
        setup.at_home(node).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut said = String::new();
    BufReader::new(node.stdout.take().unwrap()).read_line(&mut said).unwrap();
    let works = canaries.are_reached(&said, patience);
    node.wait().unwrap();
    assert!(works, "it does not work even with no guard: {said}");

    let canaries = Canaries::new();
    let patience = Duration::from_secs(2);
    let flags = format!("--allow-host {}", web.host());
    let mut client = Setup::with_browser(&canaries.browser(way), &flags).connect();
    let scene = canaries.scene(&web, patience);
    let code = format!("return require('./browser/ways_out.cjs').attempt('{way}', {scene})");
    let outcome = eval(&mut client, &code);
    assert!(!canaries.are_reached(text(&outcome), patience), "{outcome}");
}

macro_rules! ways_out {
    ($(fn $test:ident();)*) => {$(
        #[test]
        #[ignore = "cargo xtask browsers"]
        fn $test() {
            assert_closed(stringify!($test).trim_start_matches("no_way_out_by_"));
        }
    )*};
}

ways_out! {
    fn no_way_out_by_a_flag();
    fn no_way_out_by_navigating_to_a_file();
    fn no_way_out_by_viewing_the_source_of_a_file();
    fn no_way_out_by_a_second_address();
    fn no_way_out_by_a_new_tab_with_a_file();
    fn no_way_out_by_choosing_a_file();
    fn no_way_out_by_dropping_a_file();
    fn no_way_out_by_a_command_within_another();
    fn no_way_out_by_the_browsers_download_folder();
    fn no_way_out_by_a_pages_download_folder();
    fn no_way_out_by_an_extension();
    fn no_way_out_by_a_mailto_link();
    fn no_way_out_by_a_request();
    fn no_way_out_by_a_websocket();
    fn no_way_out_by_a_context_with_its_own_proxy();
    fn no_way_out_by_webrtc_over_udp();
    fn no_way_out_by_webrtc_in_a_new_context();
    fn no_way_out_by_webrtc_over_tcp();
    fn no_way_out_by_webtransport();
    fn no_way_out_by_navigating_to_its_own_page();
    fn no_way_out_by_a_shortcut_to_its_own_page();
    fn no_way_out_by_its_own_page_that_is_open();
}

#[test]
#[ignore = "cargo xtask browsers"]
fn the_browser_reaches_its_granted_hosts_and_is_told_how_to_reach_another() {
    let (web, other) = (Web::start(page), Web::start(page));
    let mut client = browsing(&web, "").connect();
    let opens = |web: &Web| {
        format!(
            "globalThis.browser ??= launch(); return (await browser.open('{}')).run('document.title')",
            web.url("/")
        )
    };
    assert_eq!(all_text(&drive(&mut client, &opens(&web))), "Tea");
    assert_has(
        denial(&drive(&mut client, &opens(&other))),
        &[&format!("--allow-host {}", other.host())],
    );
    assert!(other.requests().is_empty());
    client.wait_for_log(if is_unconfined() {
        "does not let the kernel"
    } else {
        "whose files and network the kernel confines"
    });
    client.finish();
    assert_eq!(client.setup().history(&[])[0]["hosts"], json!([web.host()]));
    client.setup().assert_no_browser_is_left();
}

#[test]
#[ignore = "cargo xtask browsers"]
fn the_kernel_keeps_even_the_browsers_own_code_from_files_and_hosts() {
    let canaries = Canaries::new();
    let (folder, port) =
        (canaries.folder.path().display(), canaries.tcp.local_addr().unwrap().port());
    let body = format!(
        "#!/bin/bash\nread word < {folder}/canary.txt; : > {folder}/marks/mark; : > /dev/tcp/127.0.0.1/{port}; echo \"read $word.\" >&2; exit 1"
    );
    let mut client = Setup::with_browser("", "").put("bin/browser", body).connect();
    let outcome = drive(&mut client, "launch()");
    assert_has(failure(&outcome), &[if is_unconfined() { "read tweet." } else { "read ." }]);
    assert_eq!(canaries.are_reached("", Duration::ZERO), is_unconfined());
}

#[test]
#[ignore = "cargo xtask browsers"]
fn a_browser_that_goes_round_the_proxy_fails_the_self_test() {
    for policy in ["--no-proxy-server", "--proxy-bypass-list=localhost"] {
        let setup = Setup::with_browser(&chromium(policy), "");
        let mut client = setup.session();
        assert_has(
            failure(&drive(&mut client, "launch()")),
            &["does not use the runner's proxy", "policy"],
        );
        setup.assert_no_browser_is_left();
    }
}

#[test]
#[ignore = "cargo xtask browsers"]
fn a_browser_that_has_lost_its_preferences_fails_the_self_test() {
    let setup = Setup::with_browser(&chromium("--profile-directory=Other"), "");
    assert_has(
        failure(&drive(&mut setup.session(), "launch()")),
        &["the runner cannot confine it"],
    );
}

#[test]
#[ignore = "cargo xtask browsers"]
fn a_login_lasts_in_one_profile_until_that_is_cleared() {
    let web = Web::start(page);
    let setup = browsing(&web, "");
    let visit = |client: &mut Client, profile: &str, path: &str| {
        let browser = format!("launch(['--user-data-dir={profile}'])");
        drive(
            client,
            &format!("return (await {browser}.open('{}')).run('document.cookie')", web.url(path)),
        )
    };
    let clear = || {
        let mut runner = Command::new(env!("CARGO_BIN_EXE_runner"));
        runner.args(["browser", "clear", "probe", "--data-dir"]).arg(setup.data_dir());
        Ran::of(&mut setup.at_home(runner))
    };
    let mut first = setup.session();
    assert_eq!(text(&visit(&mut first, "/home/guest/profile", "/sign-in")), "who=Ada");
    let mut second = setup.session();
    assert_has(
        failure(&visit(&mut second, "/home/guest/profile", "/")),
        &["its profile is in use"],
    );
    assert_has(&clear().err, &["is open"]);
    assert_eq!(text(&visit(&mut second, "/tmp/profile", "/")), "");

    first.child.kill().unwrap();
    assert_eq!(text(&visit(&mut second, "/home/guest/profile", "/")), "who=Ada");
    second.finish();
    assert_has(&clear().ok(), &["Deleted the profile"]);
    assert_eq!(text(&visit(&mut setup.session(), "/home/guest/profile", "/")), "");
    setup.assert_no_browser_is_left();
}

#[test]
#[ignore = "cargo xtask browsers"]
fn files_cross_whole_under_the_guests_own_grants_and_limits() {
    let web = Web::start(page);
    let content = "é".repeat(500_000);
    let setup =
        browsing(&web, "--dir-rw files::/files").put("files/é.txt", &content).put("other", WORD);
    let mut client = setup.session();
    let opens = format!(
        "globalThis.browser = launch(); globalThis.page = await browser.open('{}');",
        web.url("/")
    );
    text(&drive(&mut client, &opens));
    let uploads = |path: Value| {
        format!(
            "const {{ objectId }} = await page.handle('document.querySelector(`input`)');
            await page.call('DOM.setFileInputFiles', {{ objectId, files: [{path}] }});
            const [name, text] = await page.run('(async ([file]) => [file.name, await file.text()])(document.querySelector(`input`).files)');
            return [name, text === require('fs').readFileSync({path}, 'utf8')]"
        )
    };
    assert_eq!(text(&drive(&mut client, &uploads(json!("/files/é.txt")))), "é.txt,true");
    assert_has(failure(&drive(&mut client, &uploads(json!(setup.path("other"))))), &["ENOENT"]);

    let downloads = "await browser.send('Browser.setDownloadBehavior', { behavior: 'allow', downloadPath: '/files' });
        await page.run('location = `/report`');
        return poll(() => browser.events.map(({ params }) => params.state).find((state) => state && state !== 'inProgress'))";
    assert_eq!(text(&drive(&mut client, downloads)), "completed");
    assert!(fs::read(setup.path("files/r.bin")).unwrap() == [7; 1_000_000]);

    let mut client = browsing(&web, "--dir-rw files::/files --max-http-body 999999")
        .put("files/a", "")
        .connect();
    let outcome = drive(&mut client, &format!("{opens} {downloads}"));
    assert_has(&all_text(&outcome), &["canceled", "a download over", "--max-http-body"]);
    assert!(!client.setup().path("files/r.bin").exists());
}

#[test]
#[ignore = "cargo xtask browsers"]
fn a_browser_that_crashes_hangs_or_says_too_much_costs_one_call() {
    let web = Web::start(page);
    let setup = browsing(&web, "");
    let mut client = setup.session();
    let opens = format!(
        "globalThis.page = await launch().open('{}'); return page.run('document.title')",
        web.url("/")
    );
    for (signal, work, cause) in [
        ("-KILL", "new Promise(() => {})", "it ended by itself (signal: 9"),
        ("-STOP", "new Promise(() => {})", "it stopped answering"),
        ("-0", "`x`.repeat(70e6)", "was over 64 MiB"),
    ] {
        assert_eq!(text(&drive(&mut client, &opens)), "Tea");
        let id = client.begin(
            "eval",
            json!({ "code": format!("console.error('asked'); return page.run('{work}')") }),
        );
        client.wait_for_log("asked");
        client.forget_log();
        let is_main =
            |(_, words): &(u32, String)| words.starts_with(CHROMIUM) && !words.contains("--type=");
        let (pid, _) = setup.browser_processes().into_iter().find(is_main).unwrap();
        Command::new("kill").args([signal, &pid.to_string()]).status().unwrap();
        assert_has(denial(&client.response_to(&id)), &["The browser was closed", cause]);
        setup.assert_no_browser_is_left();
    }
}

#[test]
#[ignore = "cargo xtask browsers"]
fn the_browser_trusts_the_granted_certificates_and_no_more() {
    let ((web, certificate), (other, _)) = (Web::start_secure(page), Web::start_secure(page));
    let setup = Setup::with_browser(&chromium(""), "--allow-host localhost --ca-file ca.pem");
    let mut client = setup.put("ca.pem", certificate).connect();
    let opens = |web: &Web| {
        format!(
            "globalThis.browser ??= launch(); return (await browser.open('https://localhost:{}')).run('document.title')",
            web.port
        )
    };
    assert_eq!(text(&drive(&mut client, &opens(&web))), "Tea");
    assert_has(failure(&drive(&mut client, &opens(&other))), &["ERR_CERT_AUTHORITY_INVALID"]);
}

#[test]
#[ignore = "cargo xtask browsers"]
fn the_browser_goes_by_way_of_the_granted_proxy() {
    let proxy = Web::start(|_| response("403 Forbidden", &[], ""));
    let flags = format!("--allow-host tea.test --proxy http://{}", proxy.host());
    let mut client = Setup::with_browser(&chromium(""), &flags).connect();
    assert_has(
        denial(&drive(&mut client, "await launch().open('https://tea.test')")),
        &["the proxy refused"],
    );
    assert!(proxy.requests()[0].starts_with("CONNECT tea.test:443"));
}

#[test]
#[ignore = "cargo xtask browsers"]
fn a_download_goes_to_its_own_contexts_folder_or_is_cancelled_whole() {
    let web = Web::start(page);
    let setup = browsing(&web, "--dir-rw files::/files --data-quota 900KB").put("files/a", "");
    let code = format!(
        "const browser = launch(), pages = [], states = [];
        for (const downloadPath of ['/files/one', '/nowhere', '/tmp/small', '/files/two']) {{
            const context = await browser.send('Target.createBrowserContext');
            await browser.send('Browser.setDownloadBehavior', {{ behavior: 'allow', downloadPath, ...context }});
            pages.push(await browser.open('{}', context));
        }}
        for (const page of pages.slice(0, 3)) {{
            await page.run('location = `/report`');
            const isEnd = ({{ method, params }}) => method === 'Browser.downloadProgress' && params.state !== 'inProgress';
            states.push((await poll(() => browser.events.filter(isEnd)[states.length])).params.state);
        }}
        return [...states, require('fs').existsSync('/tmp/small/r.bin')]",
        web.url("/")
    );
    assert_eq!(text(&drive(&mut setup.session(), &code)), "completed,canceled,canceled,false");
    assert!(fs::read(setup.path("files/one/r.bin")).unwrap() == [7; 1_000_000]);
}

#[test]
#[ignore = "cargo xtask browsers"]
fn a_link_to_another_program_leaves_its_tab_open() {
    let web = Web::start(page);
    let code = format!(
        "const browser = launch(), page = await browser.open('{0}');
        await page.run('location = `mailto:a@localhost`');
        await poll(() => page.run('location.protocol === `chrome-error:`'));
        await page.call('Page.navigate', {{ url: '{0}' }});
        return poll(() => page.run('document.title'))",
        web.url("/")
    );
    assert_eq!(text(&drive(&mut browsing(&web, "").connect(), &code)), "Tea");
}
