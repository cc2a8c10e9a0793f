//! The shipped nginx configuration, with real nginx and two replicas.

use std::fs;
use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};

use anyhow::{Context, Result, ensure};
use serde_json::json;

use crate::http::{Connection, Server, free_port};
use crate::shell::{command, root};

const TOKEN: &str = "a-token-for-this-test-alone";
const CLIENTS: usize = 8;

/// Calls that must succeed before the kill, and again after it.
const CALLS: u64 = 2000;

pub(crate) fn run(runner: &Path, guests: &Path, work: &Path) -> Result<()> {
    let replica = || {
        let mut serve = crate::serve(runner, work);
        serve
            .args(["echo.wasm", "unruly.wasm"].map(|it| guests.join(it)))
            .arg("--public-host=mcp.example");
        Server::runner(serve.env("RUNNER_TOKENS", format!("test {TOKEN}")))
    };
    let [doomed, survivor] = [replica()?, replica()?];
    let folder = tempfile::tempdir()?;
    let nginx = start_nginx(folder.path(), [doomed.port, survivor.port])?;
    check_affinity(connect(nginx.port)?)?;
    kill_under_load(nginx.port, doomed, survivor.port)
}

fn connect(port: u16) -> Result<Connection> {
    let mut connection = Connection::open(port)?;
    connection.headers = format!("host: mcp.example\r\nauthorization: Bearer {TOKEN}\r\n");
    Ok(connection)
}

fn start_nginx(folder: &Path, replicas: [u16; 2]) -> Result<Server> {
    let port = free_port()?;
    let ports = [(":8080", port), (":8081", replicas[0]), (":8082", replicas[1])];
    let shipped = fs::read_to_string(root().join("docs/nginx.conf"))?;
    let shipped = ports
        .iter()
        .fold(shipped, |text, (old, new)| text.replace(&format!("{old};"), &format!(":{new};")));
    let temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
        .map(|it| format!("{it}_temp_path {it};"))
        .concat();
    let main = "daemon off; master_process off; pid pid; error_log errors; events {}";
    fs::write(
        folder.join("nginx.conf"),
        format!(
            "{main} http {{ access_log off; keepalive_requests 1000000; {temporary}\n{shipped} }}"
        ),
    )?;
    Server::start(
        command("nginx").args(["-e", "errors", "-c", "nginx.conf", "-p"]).arg(folder),
        port,
    )
}

fn check_affinity(mut client: Connection) -> Result<()> {
    for expected in ["1", "2", "3", "4"] {
        ensure!(
            client.call("unruly__count", json!({}))?["text"] == expected,
            "a stateful guest was spread"
        );
    }
    // Of two reads in a row, one goes to the replica that did not write it.
    let link = client.call("echo__blob", json!({ "bytes": 2_000_000 }))?;
    for _ in 0..2 {
        ensure!(
            client.call("runner__read_artifact", json!({ "uri": link["uri"], "length": 3 }))?["text"]
                == "abc"
        );
    }
    let request =
        |method, params| json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params });
    client.post("", &request("initialize", json!({ "protocolVersion": "2025-11-25" })))?;
    client.receive()?;
    let session =
        format!("mcp-session-id: {}\r\n", client.header("mcp-session-id").context("no session")?);
    for _ in 0..4 {
        client.post(&session, &request("ping", json!({})))?;
        ensure!(client.receive()?["result"] == json!({}), "a session was spread");
    }
    println!("ok: nginx keeps sessions and state on one replica, and links work on both");
    Ok(())
}

fn kill_under_load(port: u16, doomed: Server, survivor: u16) -> Result<()> {
    let (answered, is_dead, is_over) =
        (AtomicU64::new(0), AtomicBool::new(false), AtomicBool::new(false));
    let client = || {
        let (mut connection, mut failed) = (connect(port)?, 0);
        while !is_over.load(SeqCst) {
            let began_after = is_dead.load(SeqCst);
            match connection.call("echo__echo", json!({ "text": "hello" })) {
                Ok(block) if block["text"] == "hello" => _ = answered.fetch_add(1, SeqCst),
                wrong if began_after || failed > 0 => {
                    anyhow::bail!("a call that was not in flight failed: {wrong:?}")
                }
                _ => (connection, failed) = (connect(port)?, 1),
            }
        }
        Ok(failed)
    };
    let failed = std::thread::scope(|scope| {
        let clients = [(); CLIENTS].map(|()| scope.spawn(client));
        let wait_for = |count| {
            while answered.load(SeqCst) < count && !clients.iter().any(|it| it.is_finished()) {
                std::thread::sleep(std::time::Duration::from_millis(1));
            }
        };
        wait_for(CALLS);
        let shares = [doomed.port, survivor].map(calls_answered);
        drop(doomed);
        is_dead.store(true, SeqCst);
        wait_for(answered.load(SeqCst) + CALLS);
        is_over.store(true, SeqCst);
        for share in shares {
            ensure!(share? > CALLS / 4, "the load was not spread");
        }
        clients
            .into_iter()
            .map(|it| it.join().expect("a client does not panic"))
            .sum::<Result<u32>>()
    })?;
    println!(
        "ok: a replica was killed under load; {failed} calls in flight failed, and {answered:?} succeeded"
    );
    Ok(())
}

fn calls_answered(port: u16) -> Result<u64> {
    let metrics = connect(port)?.get("/metrics")?;
    let count = metrics
        .lines()
        .find_map(|it| it.strip_prefix(r#"runner_calls_total{guest="echo",outcome="ok"} "#));
    Ok(count.context("no such metric")?.parse()?)
}
