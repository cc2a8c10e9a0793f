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
