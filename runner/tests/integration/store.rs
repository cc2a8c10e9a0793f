//! The artifact store when it is full, shared, or changed behind the runner's back.

use std::fs::{self, File};
use std::path::PathBuf;

use crate::support::*;

const LATER: u64 = 0xe000_0000_0000;

/// Writes artifacts as a runner with no index would. Returns their files, oldest first.
fn fill(setup: &Setup, count: u64, expires: u64, size: usize) -> Vec<PathBuf> {
    let folder = setup.path("artifacts/v1");
    fs::create_dir_all(&folder).unwrap();
    let write = |number: u64| {
        let file = folder.join(format!("{expires:012x}{number:032x}.txt"));
        fs::write(
            file.with_extension("about"),
            r#"{"name":"n","mediaType":"text/plain","isText":true}"#,
        )
        .unwrap();
        fs::write(&file, "x".repeat(size)).unwrap();
        file
    };
    (0..count).map(write).collect()
}

fn stored(setup: &Setup) -> Vec<PathBuf> {
    files(&setup.path("artifacts/v1"), "txt")
}

#[track_caller]
fn link(response: &Value) -> &str {
    response["result"]["content"][0]["uri"].as_str().unwrap_or_else(|| panic!("{response}"))
}

fn store_one(client: &mut Client) -> Value {
    client.call("echo__blob", json!({ "bytes": 10_000 }))
}

#[test]
fn two_runners_lose_nothing_in_a_burst_at_a_full_store() {
    let setup = Setup::new("echo").flags("--max-inline 4096");
    let earlier = fill(&setup, 9_900, LATER, 1);
    let burst = || {
        let mut client = setup.session();
        for _ in 0..256 {
            client.begin("echo__blob", json!({ "bytes": 10_000 }));
        }
        (0..256).map(|_| link(&client.response()).to_owned()).collect::<Vec<_>>()
    };
    let links = std::thread::scope(|scope| {
        [scope.spawn(burst), scope.spawn(burst)].map(|it| it.join().unwrap())
    });
    let mut client = setup.session();
    for uri in links.concat() {
        assert!(
            text(&client.call("runner__read_artifact", json!({ "uri": uri }))).starts_with("abc")
        );
    }
    assert_eq!(stored(&setup).len(), 10_000);
    assert_eq!([earlier[411].exists(), earlier[412].exists()], [false, true]);
}

#[test]
fn a_write_does_not_look_at_what_is_stored() {
    let setup = Setup::new("echo").flags("--max-inline 4096 --artifact-quota 1MB");
    let earlier = fill(&setup, 2, LATER, 1);
    link(&store_one(&mut setup.session()));
    // Only a look at the file itself would show that it has grown, and so have it removed.
    fs::write(&earlier[0], vec![0; 2_000_000]).unwrap();
    link(&store_one(&mut setup.session()));
    assert_eq!(stored(&setup).len(), 4);
}

#[test]
fn the_quota_holds_when_the_index_is_damaged_or_does_not_know_of_a_file() {
    let damages: [fn(&Setup, PathBuf); 4] = [
        |_, index| fs::remove_file(index).unwrap(),
        |_, index| fs::write(index, "{}").unwrap(),
        |_, index| File::options().write(true).open(index).unwrap().set_len(520).unwrap(),
        |setup, _| {
            fill(setup, 1, LATER, 10_000);
            // A coarse clock may not have moved since the last write.
            #[cfg(unix)]
            File::open(setup.path("artifacts/v1"))
                .unwrap()
                .set_modified(std::time::UNIX_EPOCH)
                .unwrap();
        },
    ];
    for damage in damages {
        let mut client = serve("echo", "--max-inline 4096 --artifact-quota 25000");
        for _ in 0..2 {
            link(&store_one(&mut client));
        }
        damage(client.setup(), client.setup().path("artifacts/v1/index-1"));
        link(&store_one(&mut client));
        assert_eq!(stored(client.setup()).len(), 2);
    }
}

#[test]
fn a_result_is_kept_though_another_runner_never_gives_up_the_lock() {
    let mut client = serve("echo", "--max-inline 4096");
    link(&store_one(&mut client));
    let lock = File::create(client.setup().path("artifacts/v1/lock")).unwrap();
    lock.lock().unwrap();
    let uri = link(&store_one(&mut client)).to_owned();
    assert!(text(&client.call("runner__read_artifact", json!({ "uri": uri }))).starts_with("abc"));
}

#[test]
fn what_has_expired_goes_before_anything_is_written_and_spill_files_have_the_quota() {
    let mut client = serve("echo", "--max-inline off --artifact-quota 9MB");
    fill(client.setup(), 3, 1, 10);
    assert_eq!(text(&client.call("echo__blob", json!({ "bytes": 8_900_000 }))).len(), 8_900_000);
    assert_eq!(stored(client.setup()).len(), 0);
    assert_has(
        failure(&client.call("echo__blob", json!({ "bytes": 9_000_000 }))),
        &["--artifact-quota"],
    );
    assert_eq!(text(&client.call("echo__blob", json!({ "bytes": 8_900_000 }))).len(), 8_900_000);
}
