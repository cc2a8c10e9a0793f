//! The libraries that a Python server has been seen to use, in its saved memory.

use crate::support::*;

/// A module finds no arguments when it is imported ahead.
const MARK: &str = "import sys\nwas_ahead = sys.argv == ['']";

/// A server that imports a library called `name`, which has many modules.
fn using_library(index: &Index, name: &str, more: &str) -> Setup {
    let parts: Vec<_> = (0..25).map(|part| format!("{name}/part{part}.py")).collect();
    let imports: String = (0..25).map(|part| format!("from . import part{part}\n")).collect();
    let (path, source) = (format!("{name}/__init__.py"), format!("{imports}{MARK}\n{more}"));
    let mut files: Vec<_> = parts.iter().map(|part| (&**part, "")).collect();
    files.push((&path, &source));
    index.publish("library@1.0", &Wheel { files: &files, ..Wheel::default() });
    index.server("tool@1.0", &["Requires-Dist: library"], &format!("import {name}")).setup()
}

#[test]
fn only_a_library_that_is_known_to_be_harmless_is_imported_ahead_once_it_has_been_used() {
    for (name, expected) in [("boto3", ["False", "True", "True"]), ("stranger", ["False"; 3])] {
        let index = Index::start();
        let setup = using_library(&index, name, "");
        let code = format!("code=import {name}; return {name}.was_ahead");
        assert_eq!(
            [(); 3].map(|()| setup.run(&["call", "pypi:tool", "eval", &code]).ok()),
            expected
        );
    }
}

#[test]
fn a_library_has_the_home_folder_and_the_variables_of_each_start() {
    let index = Index::start();
    let looks = "import os\nseen = os.path.expanduser('~'), os.environ.get('TEA')";
    let setup = using_library(&index, "boto3", looks).put(".aws/config", "");
    let code = "code=import boto3; return f'{boto3.was_ahead} {boto3.seen[0]} {boto3.seen[1]}'";
    let see =
        |flags: &[&str]| setup.run(&[&["call", "pypi:tool", "eval", code], flags].concat()).ok();
    assert_eq!([see(&[]), see(&[])], ["False /home/guest None", "True /home/guest None"]);
    let home = setup.path(".aws").parent().unwrap().display().to_string();
    assert_eq!(see(&["--dir=~/.aws"]), format!("True {home} None"));
    assert_eq!(see(&[]), "True /home/guest None");
    assert_eq!(saved_memories(&setup).len(), 1);

    // The SDK is then still loaded ahead, from a memory of its own.
    assert_eq!(see(&["--env=HOME=/tmp"]), "False /tmp None");
    assert_eq!(see(&["--env=TEA=green"]), "False /home/guest green");
    assert_eq!(saved_memories(&setup).len(), 2);
}

#[test]
fn a_library_that_fails_partway_fails_in_the_same_way_at_every_start() {
    for (fails_if, expected) in [("True", "too soon"), ("was_ahead", "False")] {
        let index = Index::start();
        using_library(&index, "boto3", &format!("if {fails_if}: raise ValueError('too soon')"));
        let code =
            "try: import boto3; said = boto3.was_ahead\nexcept ValueError as error: said = error";
        let setup = index.server("other@1.0", &["Requires-Dist: library"], code).setup();
        let call = ["call", "pypi:other", "eval", "code=import probe; return str(probe.said)"];
        assert_eq!([(); 3].map(|()| setup.run(&call).ok()), [expected; 3]);
        let sizes = saved_memories(&setup).into_iter().map(|file| file.metadata().unwrap().len());
        assert_eq!(sizes.filter(|&size| size > 1 << 20).count(), 1);
    }
}

#[test]
fn a_module_of_the_servers_own_comes_before_a_library_that_was_imported_ahead() {
    let server =
        format!("import http.server, statistics, tarfile, unittest\n{}", python_probe_source());
    let setup = Setup::python().put("app/server.py", server);
    let code = "code=import statistics; return statistics.__file__";
    let call = ["call", "pypi:./app", "eval", "--bin=server.py", code];
    assert_eq!([(); 2].map(|()| setup.run(&call).ok()), ["/opt/python/lib/statistics.py"; 2]);
    let setup = setup.put("app/statistics.py", "");
    assert_eq!(setup.run(&call).ok(), "/opt/package/local/statistics.py");
}

#[test]
fn fastmcp_is_imported_ahead_and_still_has_the_settings_of_each_start() {
    let setup = Setup::python_with_packages_of(FASTMCP_PROBE).put("work/.env", "FASTMCP_PORT=3");
    let see = |flags: &[&str]| {
        setup.run(&[&["call", FASTMCP_PROBE, "see", "--bin=server.py"], flags].concat()).ok()
    };
    let usual = "INFO 8000 /home/guest/.local/share/fastmcp";
    assert_eq!([see(&[]), see(&[])], [format!("False {usual}"), format!("True {usual}")]);
    assert_eq!(
        see(&["--env=FASTMCP_PORT=1", "--env=HOME=/tmp"]),
        "True INFO 1 /tmp/.local/share/fastmcp"
    );
    assert_has(&see(&["--env=LATE=FASTMCP_PORT=2"]), &["True INFO 2 "]);
    assert_has(&see(&["--dir=work::/work", "--env=PWD=/work"]), &["True INFO 3 "]);
    // FastMCP uses this one as it is imported.
    assert_has(&see(&["--env=LATE=FASTMCP_LOG_LEVEL=ERROR"]), &["False ERROR 8000 "]);
}
