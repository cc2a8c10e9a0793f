//! A guest reaches the folders that it is granted, and nothing else.

use std::fs;

use crate::support::*;

fn granted(flags: &str) -> Client {
    let setup = Setup::new("reach")
        .put("data/a.txt", "inside")
        .put("other/b.txt", "other")
        .put("secret.txt", "outside");
    setup.flags(&format!("--no-prefix {flags}")).connect()
}

fn file(client: &mut Client, op: &str, path: &str, other: &str) -> Value {
    client.call("file", json!({ "op": op, "path": path, "other": other }))
}

/// A preview 1 module whose tool opens `path` in its first folder, and traps if it cannot.
#[cfg(unix)]
fn opener(path: &str, creates: bool) -> Vec<u8> {
    let import = format!(
        r#"(import "wasi_snapshot_preview1" "path_open"
        (func $open (param i32 i32 i32 i32 i32 i64 i64 i32 i32) (result i32)))
        (data (i32.const 512) "{path}") (memory"#
    );
    let (len, (flags, rights)) = (path.len(), if creates { (1, 64) } else { (0, 2) });
    let work = format!(
        "(func $work (if (call $open (i32.const 3) (i32.const 1) (i32.const 512) (i32.const {len})
        (i32.const {flags}) (i64.const {rights}) (i64.const 0) (i32.const 0) (i32.const 16))
        (then unreachable)))"
    );
    let source = include_str!("../wat/server.wat").replacen("(memory", &import, 1);
    wat::parse_str(source.replace(";; WORK", &work)).unwrap()
}

#[cfg(unix)]
#[test]
fn a_module_is_held_to_its_folder_as_a_component_is() {
    let mut setup = Setup::cold("").put("data/a.txt", "").put("secret.txt", "");
    std::os::unix::fs::symlink("../secret.txt", setup.path("data/link")).unwrap();
    let absolute = setup.path("secret.txt").display().to_string();
    let refused = [("new", true), ("../secret.txt", false), ("link", false), (&absolute, false)];
    for (index, (path, creates)) in refused.into_iter().enumerate() {
        setup = setup.file(&format!("m{index}.wasm"), opener(path, creates));
    }
    let setup = setup.file("honest.wasm", opener("a.txt", false));
    let mut client = setup.flags("--dir data::/data").connect();
    assert_eq!(client.ask("honest__work"), "done");
    for index in 0..refused.len() {
        assert_has(failure(&client.call(&format!("m{index}__work"), json!({}))), &["denied"]);
    }
}

#[test]
fn a_folder_is_found_at_its_own_path_or_the_one_given() {
    let mut client = granted("--dir data --dir-rw other::/out");
    #[cfg(unix)]
    {
        let pasted = client.setup().path("data/a.txt").canonicalize().unwrap();
        assert_eq!(text(&file(&mut client, "read", pasted.to_str().unwrap(), "")), "inside");
    }
    text(&file(&mut client, "write", "/out/new.txt", "written"));
    assert_eq!(fs::read(client.setup().path("other/new.txt")).unwrap(), b"written");
}

#[cfg(unix)]
#[test]
fn a_file_that_is_saved_by_renaming_keeps_its_permissions_and_one_that_is_moved_keeps_its_own() {
    use std::os::unix::fs::PermissionsExt;
    let mut client = granted("--dir-rw data::/data --dir-rw other::/out");
    let (a, b) = (client.setup().path("data/a.txt"), client.setup().path("other/b.txt"));
    let set_mode = |path, mode| fs::set_permissions(path, PermissionsExt::from_mode(mode)).unwrap();
    let mode = || fs::metadata(&a).unwrap().permissions().mode() & 0o7777;
    for (before, after) in [(0o600, 0o600), (0o4755, 0o755)] {
        set_mode(&a, before);
        text(&file(&mut client, "write", "/data/a.tmp", "edited"));
        text(&file(&mut client, "rename", "/data/a.tmp", "/data/a.txt"));
        assert_eq!((mode(), fs::read_to_string(&a).unwrap()), (after, "edited".into()));
    }
    set_mode(&b, 0o600);
    text(&file(&mut client, "rename", "/out/b.txt", "/data/a.txt"));
    assert_eq!(mode(), 0o600);
}

#[test]
fn a_read_only_folder_cannot_be_changed() {
    let mut client = granted("--dir data::/data --dir-rw other::/out");
    let denied = file(&mut client, "write", "/data/a.txt", "x");
    assert_has(denial(&denied), &["a.txt", "read-only", "--dir-rw"]);
    for (op, path, other) in [
        ("write", "/data/new.txt", "x"),
        ("remove", "/data/a.txt", ""),
        ("mkdir", "/data/sub", ""),
        ("touch", "/data/a.txt", ""),
        ("symlink", "link", "a.txt"),
        ("rename", "/data/a.txt", "/out/a.txt"),
        ("rename", "/out/b.txt", "/data/b.txt"),
        ("hardlink", "/data/a.txt", "/out/a.txt"),
    ] {
        failure(&file(&mut client, op, path, other));
    }
    assert_eq!(fs::read_dir(client.setup().path("data")).unwrap().count(), 1);
    assert_eq!(text(&file(&mut client, "read", "/data/a.txt", "")), "inside");
    assert_has(&client.finish(), &["denied a change to /data/a.txt", "--dir-rw"]);
}

#[test]
fn dots_and_renames_do_not_lead_out() {
    let mut client = granted("--dir-rw data::/data");
    let absolute = client.setup().path("secret.txt").display().to_string();
    assert_has(denial(&file(&mut client, "open", "../secret.txt", "")), &["leads out", "--dir"]);
    for (op, path, other) in [
        ("open", &*absolute, ""),
        ("read", &absolute, ""),
        ("read", "/data/../secret.txt", ""),
        ("write", "/data/../planted.txt", "x"),
        ("rename", "/data/a.txt", "/data/../planted.txt"),
        ("rename", "/data/../secret.txt", "/data/stolen.txt"),
        ("hardlink", "/data/../secret.txt", "/data/stolen.txt"),
    ] {
        failure(&file(&mut client, op, path, other));
    }
    assert!(
        !client.setup().path("planted.txt").exists()
            && !client.setup().path("data/stolen.txt").exists()
    );
}

#[cfg(unix)]
#[test]
fn symbolic_links_do_not_lead_out() {
    let mut client = granted("--dir-rw data::/data");
    std::os::unix::fs::symlink(client.setup().path("secret.txt"), client.setup().path("data/host"))
        .unwrap();
    text(&file(&mut client, "mkdir", "/data/sub", ""));
    for (link, target) in
        [("near", "a.txt"), ("up", "../secret.txt"), ("sub/moved", "../secret.txt")]
    {
        text(&file(&mut client, "symlink", link, target));
    }
    text(&file(&mut client, "rename", "/data/sub/moved", "/data/moved"));
    assert_eq!(text(&file(&mut client, "read", "/data/near", "")), "inside");
    for link in ["/data/host", "/data/up", "/data/moved"] {
        assert_has(denial(&file(&mut client, "read", link, "")), &["leads out"]);
        failure(&file(&mut client, "write", link, "x"));
    }
    assert_eq!(fs::read(client.setup().path("secret.txt")).unwrap(), b"outside");
}

#[cfg(unix)]
#[test]
fn a_granted_folder_cannot_be_swapped_for_a_link() {
    let setup =
        Setup::new("reach, victim=reach").put("data/sub/a.txt", "inside").put("a.txt", "outside");
    let mut client = setup
        .flags(
            "--isolation call --for reach --dir-rw data::/data --for victim --dir data/sub::/sub",
        )
        .connect();
    text(
        &client.call(
            "reach__file",
            json!({ "op": "rename", "path": "/data/sub", "other": "/data/old" }),
        ),
    );
    text(&client.call("reach__file", json!({ "op": "symlink", "path": "sub", "other": ".." })));
    assert!(
        !client
            .call("victim__file", json!({ "op": "read", "path": "/sub/a.txt" }))
            .to_string()
            .contains("outside")
    );
    let again = client.setup().run(&["list", "tools"]);
    assert_has(&again.err, &["symbolic link in a folder that reach can write to"]);
}

#[test]
fn a_writable_grant_of_what_the_runner_trusts_is_refused() {
    let setup = || {
        let setup = Setup::new("echo").put("conf/runner.toml", "version = 1");
        let token = format!("first {}", "a".repeat(16));
        setup.put("keys/k", token).put("logs/a", "").put("artifacts/a", "")
    };
    for (flags, what) in [
        ("--dir-rw cache/entries", "the cache of compiled code"),
        ("--dir-rw conf/runner.toml --config conf/runner.toml", "the configuration"),
        ("--dir-rw keys/k --secret-file K=keys/k", "a secret"),
        ("--dir-rw logs --log-dir logs", "the logs"),
        ("--dir-rw artifacts", "the artifacts"),
    ] {
        let ran = setup().flags(flags).run(&["list", "tools"]);
        assert_eq!(ran.code, Some(2), "{flags}");
        assert_has(&ran.err, &["echo may not write to", what]);
    }
    let serving =
        setup().flags("--dir-rw keys/k --http 0 --tokens keys/k").run(&["serve", "tools"]);
    assert_has(&serving.err, &["echo may not write to", "the tokens"]);
}

#[test]
fn what_the_runner_trusts_cannot_be_changed_through_a_folder_that_holds_it() {
    let binary = std::path::Path::new(env!("CARGO_BIN_EXE_runner"));
    let beside = format!("--dir-rw {}::/bin", binary.parent().unwrap().display());
    let own_name = format!("/bin/{}", binary.file_name().unwrap().display());
    for (flags, path, what) in [
        ("--dir-rw .::/all", "/all/tools/reach.wasm", "a guest"),
        ("--dir-rw .::/all --config other/settings", "/all/other/settings", "the configuration"),
        ("--dir-rw .::/all --log-dir other", "/all/other/settings", "the logs"),
        (&beside, &own_name, "the runner itself"),
    ] {
        let setup = Setup::new("reach").put("other/settings", "version = 1");
        let mut client = setup.flags(&format!("--no-prefix {flags}")).connect();
        assert_has(denial(&file(&mut client, "touch", path, "")), &[what]);
    }
}

#[cfg(unix)]
#[test]
fn guests_stuck_on_a_fifo_hold_up_nobody_and_not_the_exit() {
    let setup = Setup::new("reach, other=reach").put("data/a.txt", "inside");
    assert!(
        std::process::Command::new("mkfifo")
            .arg(setup.path("data/fifo"))
            .status()
            .unwrap()
            .success()
    );
    let mut client =
        setup.flags("--dir data::/data --for reach --timeout 1s --instances 20").connect();
    client.tools();
    for _ in 0..20 {
        client.begin("reach__file", json!({ "op": "read", "path": "/data/fifo" }));
    }
    for _ in 0..20 {
        assert_has(failure(&client.response()), &["timed out"]);
    }
    for tool in ["other__file", "reach__file"] {
        let read = client.call(tool, json!({ "op": "read", "path": "/data/a.txt" }));
        assert_eq!(text(&read), "inside");
    }
    client.finish();
}

#[cfg(unix)]
#[test]
fn a_module_can_open_files_though_its_earlier_instances_are_stuck_on_a_fifo() {
    let setup = Setup::cold("").file("opens.wasm", opener("fifo", false)).put("data/plain", "");
    let (fifo, plain) = (setup.path("data/fifo"), setup.path("data/plain"));
    assert!(std::process::Command::new("mkfifo").arg(&fifo).status().unwrap().success());
    let mut client = setup.flags("--dir data::/data --timeout 2s --instances 20").connect();
    client.tools();
    for _ in 0..20 {
        client.begin("opens__work", json!({}));
    }
    for _ in 0..20 {
        assert_has(failure(&client.response()), &["timed out"]);
    }
    fs::rename(plain, fifo).unwrap();
    assert_eq!(client.ask("opens__work"), "done");
}

#[test]
fn check_takes_the_same_grants() {
    let setup =
        Setup::new("reach").put("data/a.txt", "inside").flags("--dir data::/data --pipe linux");
    let ran = setup.run(&[
        "check",
        "tools/reach.wasm",
        "--call",
        "file",
        "--args",
        r#"{"op":"write","path":"/data/a.txt"}"#,
    ]);
    assert_eq!(ran.code, Some(1), "{}{}", ran.out, ran.err);
    assert_has(&ran.out, &["Operation not permitted"]);
    let ran = setup.flags("--dir-rw data::/data --pipe linux");
    ran.run(&[
        "check",
        "tools/reach.wasm",
        "--call",
        "file",
        "--args",
        r#"{"op":"write","path":"/data/a.txt","other":"new"}"#,
    ]);
    assert_eq!(fs::read(ran.path("data/a.txt")).unwrap(), b"new");
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_named_where_the_guest_sees_only_an_io_error() {
    let mut client = granted("--dir-rw /dev");
    assert_has(denial(&file(&mut client, "write", "/dev/full", "x")), &["the disk is full"]);
}

#[cfg(target_os = "linux")]
#[test]
fn the_usual_folders_are_guarded_though_the_environment_has_moved_them() {
    for (variable, usual) in [
        ("XDG_CACHE_HOME", ".cache/wasi-mcp-runner/entries"),
        ("XDG_DATA_HOME", ".local/share/wasi-mcp-runner/guests-v1"),
        ("XDG_CONFIG_HOME", ".config/wasi-mcp-runner"),
    ] {
        let setup = Setup::cold("reach").put(&format!("{usual}/file"), "");
        let mut list = setup.command(&["list", "tools", "--dir-rw", usual]);
        let ran = list.env(variable, setup.path("moved")).output().unwrap();
        assert_eq!(ran.status.code(), Some(2), "{variable}");
        assert_has(&String::from_utf8_lossy(&ran.stderr), &["reach may not write to", usual]);
    }
}
