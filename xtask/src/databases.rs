//! `cargo xtask databases`: a native program and two runners write to one SQLite database at once.
//!
//! Calls are cancelled and time out in the middle of transactions, and each of the three is killed again
//! and again. The file must stay whole, with every row that was acknowledged and no half of a transaction.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use anyhow::{Result, anyhow, bail, ensure};
use serde_json::{Value, json};

use crate::client::Client;
use crate::shell::{PYTHON, Run, command};
use crate::{node, python};

const WRITES: u64 = 10_000;

/// Each writer is disturbed once in about this many of its calls.
const CALM: u64 = 150;

/// Adds one row to each of two tables in a transaction. With little cache, that reaches the file
/// before it is committed.
const WRITE: &str = "
import contextlib, sqlite3
with contextlib.closing(sqlite3.connect(PATH, timeout=0.3, isolation_level=None)) as database:
    database.execute('pragma cache_size = 2')
    database.execute('begin immediate')
    database.execute('insert into first values (?, randomblob(SIZE))', (ROW,))
    while STALLS: pass
    database.execute('insert into second values (?)', (ROW,))
    database.execute('commit')";

const CREATE: &str = "
import sqlite3, sys
sqlite3.connect(sys.argv[1]).executescript(f'''pragma journal_mode = {sys.argv[2]};
    create table first(id integer primary key, body); create table second(id integer primary key)''')";

const READ_BACK: &str = "
import json, sqlite3, sys
database = sqlite3.connect(sys.argv[1])
queries = ['pragma integrity_check', 'select id from first', 'select id from second']
print(json.dumps([[row[0] for row in database.execute(query)] for query in queries]))";

#[derive(Clone, Copy, PartialEq)]
enum Disturbance {
    /// At some moment of an ordinary write.
    Kill,
    KillInTransaction,
    Cancel,
    TimeOut,
}

/// What one writer has done.
#[derive(Default)]
struct Tally {
    acknowledged: Vec<u64>,
    locked: u64,
    disturbed: u64,
}

/// What the writers share.
struct Work<'a> {
    database: &'a Path,
    last_row: AtomicU64,
    acknowledged: AtomicU64,
}

pub(crate) fn run() -> Result<()> {
    crate::target::ensure()?;
    let runner = crate::build_runner(false)?;
    python::build(&runner)?;
    ["delete", "wal"].into_iter().try_for_each(|mode| run_in_mode(&runner, mode))
}

fn run_in_mode(runner: &Path, mode: &str) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let database = folder.path().join("shared.db");
    command(PYTHON).args(["-c", CREATE]).arg(&database).arg(mode).run()?;
    let native = || {
        let mut server = command(PYTHON);
        server.arg("-B").arg(python::probe().join("server.py"));
        server
    };
    let sandboxed = || {
        let mut serve = command(runner);
        serve.args(["serve", "--no-prefix", "--timeout=3s", "--log-level=off"]);
        serve.arg(format!("pypi:{}", python::probe().display())).args(node::folder_flags());
        serve.arg("--dir-rw").arg(&database).stderr(Stdio::null());
        serve
    };
    let work = Work { database: &database, last_row: 0.into(), acknowledged: 0.into() };
    let tallies = std::thread::scope(|scope| {
        let writers = [
            scope.spawn(|| {
                work.write(&native, &[Disturbance::Kill, Disturbance::KillInTransaction])
            }),
            scope.spawn(|| work.write(&sandboxed, &Disturbance::ALL)),
            scope.spawn(|| work.write(&sandboxed, &Disturbance::ALL)),
        ];
        writers.map(|writer| writer.join().unwrap_or_else(|_| Err(anyhow!("a writer panicked"))))
    });
    let tallies = tallies.into_iter().collect::<Result<Vec<_>>>()?;

    let found = command(PYTHON).args(["-c", READ_BACK]).arg(&database).read()?;
    let (integrity, first, second): (Vec<String>, BTreeSet<u64>, BTreeSet<u64>) =
        serde_json::from_str(&found)?;
    ensure!(integrity == ["ok"], "in {mode} mode, the database is damaged: {integrity:?}");
    ensure!(first == second, "in {mode} mode, half of a transaction was kept");
    for (name, tally) in ["native", "sandboxed", "sandboxed"].iter().zip(&tallies) {
        let Tally { acknowledged, locked, disturbed } = tally;
        let lost = acknowledged.iter().filter(|row| !first.contains(row)).count();
        ensure!(lost == 0, "in {mode} mode, {lost} rows of a {name} writer's were lost");
        ensure!(!acknowledged.is_empty(), "in {mode} mode, a {name} writer never got its turn");
        let rows = acknowledged.len();
        println!(
            "ok: {mode}, {name}: {rows} rows kept, {locked} times locked, {disturbed} times disturbed"
        );
    }
    Ok(())
}

impl Disturbance {
    const ALL: [Self; 4] = [Self::Kill, Self::Cancel, Self::KillInTransaction, Self::TimeOut];
}

impl Work<'_> {
    /// Writes until there are enough rows. If it fails, the others end too.
    fn write(
        &self,
        server: &(dyn Fn() -> Command + Sync),
        disturbances: &[Disturbance],
    ) -> Result<Tally> {
        let outcome = self.write_until_done(server, disturbances);
        self.acknowledged.store(WRITES, Ordering::Relaxed);
        outcome
    }

    fn write_until_done(
        &self,
        server: &dyn Fn() -> Command,
        disturbances: &[Disturbance],
    ) -> Result<Tally> {
        let mut client = Client::connect(&mut server())?;
        let mut tally = Tally::default();
        for call in 1.. {
            if self.acknowledged.load(Ordering::Relaxed) >= WRITES {
                break;
            }
            let row = self.last_row.fetch_add(1, Ordering::Relaxed);
            let turn = (call / CALM) as usize % disturbances.len();
            let disturbance = (call % CALM == 0).then_some(disturbances[turn]);
            let stalls = disturbance.is_some_and(|kind| kind != Disturbance::Kill);
            let id = client.send("tools/call", self.call(row, stalls))?;
            tally.disturbed += u64::from(disturbance.is_some());
            // It lands at another moment of the transaction each time.
            let pause = Duration::from_micros(row * 997 % if stalls { 100_000 } else { 5_000 });
            match disturbance {
                Some(Disturbance::Kill | Disturbance::KillInTransaction) => {
                    std::thread::sleep(pause);
                    client.server.kill()?;
                    client = Client::connect(&mut server())?;
                }
                Some(Disturbance::Cancel) => {
                    std::thread::sleep(pause);
                    client.cancel(id)?;
                }
                Some(Disturbance::TimeOut) | None => {
                    self.note(&result_of(&mut client, id)?, row, &mut tally)?;
                }
            }
            // SQLite's locks are not fair, and the quickest writer would take every turn.
            std::thread::sleep(Duration::from_millis(2));
        }
        Ok(tally)
    }

    fn call(&self, row: u64, stalls: bool) -> Value {
        let code = WRITE
            .replace("SIZE", if row.is_multiple_of(10) || stalls { "60000" } else { "300" })
            .replace("ROW", &row.to_string())
            .replace("STALLS", if stalls { "True" } else { "False" })
            .replace("PATH", &json!(self.database).to_string());
        json!({ "name": "eval", "arguments": { "code": code } })
    }

    fn note(&self, result: &Value, row: u64, tally: &mut Tally) -> Result<()> {
        let text = result["content"][0]["text"].as_str().unwrap_or_default();
        if result["isError"] == false {
            tally.acknowledged.push(row);
            self.acknowledged.fetch_add(1, Ordering::Relaxed);
        } else if text.contains("database is locked") {
            tally.locked += 1;
        } else if !text.contains("timed out") {
            bail!("a write failed for another reason than a lock: {result}");
        }
        Ok(())
    }
}

/// A cancelled call may still have been answered before it.
fn result_of(client: &mut Client, id: u64) -> Result<Value> {
    loop {
        let mut message = client.message()?;
        if message["id"] == id {
            return Ok(message["result"].take());
        }
    }
}
