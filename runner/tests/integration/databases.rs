//! A guest's SQLite beside a native program, on the same file.

use crate::support::*;

const ROWS: &str = "
import sqlite3
database = sqlite3.connect('notes/a.db', isolation_level=None)
database.execute('create table t as with recursive n(i) as (select 1 union all select i + 1 from n \
    where i < 20000) select i, hex(zeroblob(150)) as body from n')";

const INTEGRITY: &str = "print(*database.execute('pragma integrity_check').fetchone())";

#[test]
fn a_select_beside_a_native_writer_is_told_that_the_database_is_locked_and_leaves_it_whole() {
    let setup = Setup::python_probe("--dir-rw notes::/notes").put("notes/readme", "");
    let mut native = NativePython::start(&setup);
    native.run(ROWS);
    native.run("database.execute('begin'); database.execute('update t set body = body || i')");
    let select = "import sqlite3\n\
        return sqlite3.connect('/notes/a.db', timeout=0).execute('select count(*) from t').fetchone()";
    assert_has(failure(&eval(&mut setup.session(), select)), &["is locked"]);
    native.run("database.execute('commit')");
    assert_eq!(native.run(INTEGRITY), "ok");
    let changed =
        "print(*database.execute('select count(*) from t where length(body) > 300').fetchone())";
    assert_eq!(native.run(changed), "20000");
}

/// Has a guest run one statement on a connection of its own.
fn query(client: &mut Client, statement: &str) -> Value {
    let code = format!(
        "import contextlib, sqlite3\n\
        with contextlib.closing(sqlite3.connect('/notes/a.db', timeout=0, isolation_level=None)) as database:\n    \
            return database.execute({statement:?}).fetchall()"
    );
    eval(client, &code)
}

/// A native program that has made a database of one row in this journal mode, and has closed it.
fn with_database(setup: &Setup, mode: &str) -> NativePython {
    let mut native = NativePython::start(setup);
    native.run(&format!(
        "import sqlite3\n\
        def connect(): return sqlite3.connect('notes/a.db', timeout=0, isolation_level=None)\n\
        database = connect()\n\
        database.executescript('pragma journal_mode = {mode}; create table t(n); insert into t values (1)')\n\
        database.close()"
    ));
    native
}

fn names_in(setup: &Setup) -> Vec<String> {
    let entries = std::fs::read_dir(setup.path("notes")).unwrap();
    let mut names: Vec<_> =
        entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

#[test]
fn readers_share_a_database_and_a_guest_cannot_write_under_a_native_reader() {
    let setup = Setup::python_probe("--dir-rw notes::/notes").put("notes/a.db.lock/left", "");
    let mut native = with_database(&setup, "delete");
    native.run("database = connect(); database.execute('begin'); database.execute('select * from t').fetchall()");
    let mut client = setup.session();
    assert_eq!(text(&query(&mut client, "select * from t")), "[(1,)]");
    assert_has(failure(&query(&mut client, "insert into t values (2)")), &["database is locked"]);
    native.run("database.execute('commit')");
    text(&query(&mut client, "insert into t values (3)"));
    assert_eq!(native.run("print(database.execute('select * from t').fetchall())"), "[(1,), (3,)]");
}

#[test]
fn a_database_in_wal_mode_has_one_program_at_a_time_and_any_number_of_its_connections() {
    let setup = Setup::python_probe("--dir-rw notes::/notes").put("notes/readme", "");
    let mut native = with_database(&setup, "wal");
    let mut client = setup.session();
    native.run("database = connect(); database.execute('insert into t values (2)')");
    assert_has(failure(&query(&mut client, "select * from t")), &["database is locked"]);
    native.run("database.close()");

    let hold = "import sqlite3, sys\n\
        sys.kept = sqlite3.connect('/notes/a.db', isolation_level=None)\n\
        sys.kept.executescript('insert into t values (3); begin; insert into t values (4)')";
    text(&eval(&mut client, hold));
    assert_eq!(text(&query(&mut client, "select sum(n) from t")), "[(6,)]");
    text(&eval(&mut client, "import shutil; shutil.copy('/notes/a.db', '/notes/backup.db')"));
    let sum = "print(*connect().execute('select sum(n) from t').fetchone())";
    assert_has(&native.attempt(sum).unwrap_err(), &["database is locked"]);
    failure(&eval(&mut client, "import os; os._exit(1)"));
    assert_eq!(native.run(sum), "6");
}

#[test]
fn a_transaction_that_times_out_is_undone_and_the_next_call_works() {
    for mode in ["delete", "wal"] {
        let setup = Setup::python_probe("--dir-rw notes::/notes").put("notes/readme", "");
        let mut native = with_database(&setup, mode);
        text(&query(&mut setup.session(), "select * from t"));
        let endless = "insert into t with recursive n(i) as (select 1 union all select i + 1 from n) \
            select zeroblob(4000) from n where i < 2000 or i % 1000000000000 = 0";
        let mut client = setup.flags("--no-prefix --dir-rw notes::/notes --timeout 5s").connect();
        assert_has(failure(&query(&mut client, endless)), &["timed out"]);
        assert_eq!(text(&query(&mut client, "select * from t")), "[(1,)]");
        native.run("database = connect()");
        assert_eq!(native.run(INTEGRITY), "ok");
    }
}

#[test]
fn a_database_that_is_granted_read_only_is_read_in_either_mode_and_left_as_it_was() {
    for mode in ["delete", "wal"] {
        let setup = Setup::python_probe("--dir notes::/notes").put("notes/readme", "");
        with_database(&setup, mode);
        let mut client = setup.session();
        assert_eq!(text(&query(&mut client, "select * from t")), "[(1,)]");
        assert_has(denial(&query(&mut client, "delete from t")), &["read-only", "--dir-rw"]);
        assert_eq!(names_in(&setup), ["a.db", "readme"]);
    }
}

#[test]
fn the_grant_of_a_database_alone_brings_its_journals() {
    let setup = Setup::python_probe("--dir-rw notes/a.db::/notes/a.db").put("notes/readme", "");
    let mut client = setup.session();
    for statement in ["create table t(n)", "pragma journal_mode = wal", "insert into t values (1)"]
    {
        text(&query(&mut client, statement));
    }
    assert_eq!(text(&query(&mut client, "select * from t")), "[(1,)]");
    assert_eq!(names_in(&setup), ["a.db", "readme"]);
}
