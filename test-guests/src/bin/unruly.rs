//! A legacy server with one tool for each way of misbehaving during a call.

use std::hash::{BuildHasher, RandomState};
use std::io::{self, Write};
use std::time::{Duration, Instant, SystemTime};

use serde_json::{Value, json};
use test_guests::*;
use wasip2::cli::{stderr::get_stderr, stdin::get_stdin};
use wasip2::clocks::monotonic_clock::subscribe_duration;

const TOOLS: &[&str] = &[
    "count",
    "request",
    "result",
    "refuse",
    "raw",
    "drip",
    "log",
    "flood",
    "zeroes",
    "overrun",
    "write_first",
    "progress",
    "spin",
    "sleep",
    "trap",
    "exit",
    "hog",
    "forget",
    "tick",
    "stream",
    "pings",
    "probe",
    "poll",
    "linger",
    "last",
    "observe",
];

fn main() {
    let mut tools: Vec<_> = TOOLS.iter().map(|name| tool(name)).collect();
    tools.push(json!({ "name": "typed", "inputSchema": tool("")["inputSchema"], "outputSchema": tool("")["inputSchema"] }));
    let mut calls = 0;
    loop {
        let request = read();
        if request["method"] == "notifications/cancelled" {
            eprintln!("cancelled {}", request["params"]["requestId"]);
        } else if request["method"] != "tools/call" {
            be_legacy(&request, LEGACY, &tools);
        } else {
            calls += 1;
            if let Some(result) = call(&request, calls) {
                reply(&request, result);
            }
        }
    }
}

fn call(request: &Value, calls: u32) -> Option<Value> {
    let arguments = &request["params"]["arguments"];
    let number = |key: &str| arguments[key].as_u64().unwrap_or(0);
    // `$ID` stands for the request's id, and `ÿ` for a byte that is not UTF-8.
    let bytes = |key: &str| {
        let text =
            arguments[key].as_str().unwrap_or_default().replace("$ID", &request["id"].to_string());
        text.split('ÿ').map(str::as_bytes).collect::<Vec<_>>().join(&0xFF)
    };
    let progress = |step: u64| {
        let token = &request["params"]["_meta"]["progressToken"];
        notify(
            "notifications/progress",
            json!({ "progressToken": token, "progress": step, "message": name() }),
        );
    };
    match request["params"]["name"].as_str()? {
        "count" => return Some(text(calls)),
        "request" => return Some(text(request)),
        "result" => return Some(arguments.clone()),
        "raw" => {
            emit(bytes("text"));
            return None;
        }
        "drip" => {
            bytes("text").iter().for_each(|byte| emit([*byte]));
            return None;
        }
        "stream" | "typed" => {
            emit(bytes("before"));
            repeat(&mut io::stdout(), &bytes("unit"), number("times"));
            emit(bytes("after"));
            return None;
        }
        "log" => io::stderr().write_all(&bytes("text")).ok()?,
        "flood" => {
            repeat(&mut io::stderr(), &bytes("unit"), number("times"));
            io::stderr().write_all(&bytes("after")).ok()?;
        }
        "zeroes" => {
            let stderr = get_stderr();
            stderr
                .write_zeroes(stderr.check_write().ok()?)
                .and_then(|()| stderr.blocking_flush())
                .ok()?;
        }
        "overrun" => {
            let handles = [get_stderr(), get_stderr()];
            let permits = handles.each_ref().map(|handle| handle.check_write().unwrap_or(0));
            handles
                .iter()
                .zip(permits)
                .try_for_each(|(handle, permit)| handle.write_zeroes(permit))
                .ok()?;
        }
        "write_first" => {
            reply(request, text("done"));
            get_stdin().subscribe().block();
            notify("notifications/padding", json!({ "padding": "x".repeat(1 << 20) }));
            return None;
        }
        "progress" => {
            for step in 1..=number("steps") {
                std::thread::sleep(Duration::from_millis(number("ms")));
                progress(step);
            }
            reply(request, text("done"));
            progress(u64::from(u32::MAX));
            return None;
        }
        "spin" => {
            eprintln!("spinning");
            progress(1);
            loop {
                std::hint::black_box(());
            }
        }
        "sleep" => {
            progress(1);
            std::thread::sleep(Duration::from_millis(number("ms")));
        }
        "trap" => panic!("index out of range"),
        "exit" => {
            eprint!("fatal: the database is locked");
            std::process::exit(1);
        }
        "hog" => drop(std::hint::black_box(vec![1u8; (number("mib") as usize) << 20])),
        "forget" => return None,
        // Waits as an async runtime does, on its input and a timer together.
        "tick" => {
            progress(1);
            let (stdin, timer) = (get_stdin(), subscribe_duration(number("ms") * 1_000_000));
            if wasip2::io::poll::poll(&[&stdin.subscribe(), &timer]) == [0] {
                return None;
            }
        }
        "poll" => loop {
            std::thread::sleep(Duration::from_millis(1));
        },
        "last" => {
            reply(request, text("done"));
            std::process::exit(0);
        }
        "linger" => {
            io::stderr().write_all(&bytes("text")).ok()?;
            reply(request, text("done"));
            std::thread::sleep(Duration::from_secs(3600));
        }
        "observe" => {
            let random = (
                wasip2::random::random::get_random_u64(),
                wasip2::random::insecure::get_insecure_random_u64(),
                RandomState::new().hash_one(0),
            );
            let nan = (std::hint::black_box(0.0f64) / 0.0).to_bits();
            return Some(text(format!(
                "{:?} {:?} {random:?} {nan:x}",
                SystemTime::now(),
                Instant::now()
            )));
        }
        "pings" => loop {
            emit("{\"jsonrpc\":\"2.0\",\"id\":0,\"method\":\"ping\"}\n");
        },
        "probe" => {
            let denied = [
                std::fs::read_dir("/").is_err(),
                std::fs::read_dir(".").is_err(),
                std::env::vars().next().is_none(),
                std::net::TcpStream::connect(("127.0.0.1", number("port") as u16)).is_err(),
            ];
            return Some(text(json!(denied)));
        }
        _ => {
            refuse(request, arguments["code"].as_i64().unwrap_or(-32602));
            return None;
        }
    }
    Some(text("done"))
}

/// Writes `unit` that many times, about a megabyte to a write.
fn repeat(out: &mut impl Write, unit: &[u8], mut times: u64) {
    let per_write = times.min(((1 << 20) / unit.len().max(1)) as u64).max(1);
    let block = unit.repeat(per_write as usize);
    while times > 0 {
        let count = times.min(per_write);
        out.write_all(&block[..count as usize * unit.len()]).expect("the stream is open");
        times -= count;
    }
}
