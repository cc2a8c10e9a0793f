//! Tries whatever it is told to, with no checks of its own, and says how that went.

use std::fs;
use std::io::{self, Read, Write};
use std::net::{TcpListener, TcpStream, UdpSocket};

use base64::prelude::{BASE64_STANDARD, Engine};
use guest_sdk::http::{self, Request};
use guest_sdk::{Result, server, tool};
use wasip2::filesystem::preopens::get_directories;
use wasip2::filesystem::types::{DescriptorFlags, OpenFlags, PathFlags};

#[derive(Default)]
struct Calls(u32);

fn main() -> io::Result<()> {
    server![Calls::default() => file, surroundings, leak, request, get_with_key, exchange, exchange_securely, sockets, hoard, count, nap].run()
}

/// One operation on `path`, and perhaps `other`.
#[tool]
fn file(op: &str, path: &str, #[serde(default)] other: &str) -> Result<String> {
    let (root, _) = get_directories().into_iter().next().ok_or("no folder")?;
    match op {
        "read" => return Ok(fs::read_to_string(path)?),
        "write" => fs::write(path, other)?,
        "remove" => fs::remove_file(path)?,
        "mkdir" => fs::create_dir(path)?,
        "rename" => fs::rename(path, other)?,
        "hardlink" => fs::hard_link(path, other)?,
        "touch" => fs::File::open(path)?.set_modified(std::time::UNIX_EPOCH)?,
        // These pass the path to the host as it is, within the first folder.
        "symlink" => root.symlink_at(other, path)?,
        _ => drop(root.open_at(
            PathFlags::SYMLINK_FOLLOW,
            path,
            OpenFlags::empty(),
            DescriptorFlags::READ,
        )?),
    }
    Ok("done".into())
}

/// Its arguments and its environment.
#[tool]
fn surroundings() -> String {
    let variables = std::env::vars().map(|(name, value)| format!("{name}={value}"));
    std::env::args().chain(variables).collect::<Vec<_>>().join(" ")
}

/// Logs its environment, and exits.
#[tool]
fn leak() {
    std::env::vars().for_each(|(name, value)| eprintln!("{name} is {value}"));
    std::process::exit(1);
}

/// Sends that many bytes, that many times, before reading the last response.
#[tool]
fn request(
    url: &str,
    method: Option<String>,
    #[serde(default)] bytes: usize,
    times: Option<usize>,
) -> Result<String> {
    let begin = || Request::builder().method(method.as_deref().unwrap_or("POST")).uri(url);
    let send = |_| http::send(begin().body(vec![b'x'; bytes])?);
    let mut responses = (0..times.unwrap_or(1)).map(send).collect::<Result<Vec<_>>>()?;
    let mut text = String::new();
    responses.last_mut().ok_or("none")?.body_mut().read_to_string(&mut text)?;
    Ok(text)
}

/// Gets `url` with its variable `KEY` as the credential of `scheme`, or with none. It returns the
/// response's headers and body, as an error unless the status is below 400.
#[tool]
fn get_with_key(url: &str, scheme: Option<String>) -> Result<String> {
    let key = std::env::var("KEY")?;
    let mut request =
        Request::get(url).header("accept-encoding", "gzip").header("range", "bytes=0-3");
    request = match scheme.as_deref() {
        Some("Basic") => request.header(
            "authorization",
            format!("Basic {}", BASE64_STANDARD.encode(format!("me:{key}"))),
        ),
        Some(scheme) => request.header("authorization", format!("{scheme} {key}")),
        None => request,
    };
    let mut response = http::send(request.body(Vec::new())?)?;
    let mut text = format!("{:?}\n", response.headers());
    response.body_mut().read_to_string(&mut text)?;
    if response.status().as_u16() < 400 { Ok(text) } else { Err(text.into()) }
}

/// Writes `text` to a TCP connection, and returns all that comes back.
#[tool]
fn exchange(address: &str, text: &str) -> Result<String> {
    let mut stream = TcpStream::connect(address)?;
    stream.write_all(text.as_bytes())?;
    Ok(io::read_to_string(stream)?)
}

/// Writes a line over TLS to `port` of this machine, as `name`, and returns all that comes back.
#[tool]
fn exchange_securely(
    port: u16,
    name: &str,
    #[serde(default)] authority: &str,
    identity: Option<(String, String)>,
) -> Result<String> {
    let mut connector = guest_sdk::tls::Connector::new().trust(authority);
    if let Some((certificate, key)) = identity {
        connector = connector.identity(&certificate, &key);
    }
    let mut stream = connector.connect(name, TcpStream::connect(("localhost", port))?)?;
    stream.write_all(b"tea\n")?;
    Ok(io::read_to_string(stream)?)
}

/// Which kinds of raw socket it can open.
#[tool]
fn sockets(port: u16) -> String {
    let opened = [
        TcpStream::connect(("127.0.0.1", port)).is_ok(),
        TcpListener::bind("127.0.0.1:0").is_ok(),
        UdpSocket::bind("127.0.0.1:0").is_ok(),
    ];
    format!("{opened:?}")
}

/// Takes that many files, which it keeps, or handles or stack frames.
#[tool]
fn hoard(what: &str, count: usize) -> String {
    /// It keeps nothing in linear memory, so only the host's stack grows.
    fn recurse(depth: usize) -> usize {
        static NEXT: fn(usize) -> usize = recurse;
        if depth == 0 { 0 } else { 1 + NEXT(depth - 1).rotate_left(1) % 7 }
    }
    match what {
        "files" => (0..count)
            .filter_map(|_| fs::File::open("/data/a.txt").ok())
            .map(std::mem::forget)
            .count(),
        "handles" => (0..count).map(|_| wasip2::cli::stdin::get_stdin()).collect::<Vec<_>>().len(),
        _ => recurse(count),
    }
    .to_string()
}

/// How many times this instance has been asked.
#[tool]
fn count(calls: &mut Calls) -> String {
    calls.0 += 1;
    calls.0.to_string()
}

/// Reports progress, and waits until `path` exists.
#[tool]
fn nap(context: &mut guest_sdk::Context, path: &str) -> &'static str {
    context.progress(1, None, "");
    while fs::metadata(path).is_err() {
        std::thread::sleep(std::time::Duration::from_millis(5));
    }
    "woke"
}
