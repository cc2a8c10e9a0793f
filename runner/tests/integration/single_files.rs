//! The grant of one file, with what saving it needs.

use std::fs;

use crate::support::*;

fn granted(flags: &str) -> Client {
    let setup =
        Setup::probe(flags).put("work/graph.json", "old").put("work/graph.json.bak", "backup");
    setup.put("work/keys.txt", "secret").put("work/notes.tmp", "the user's").connect()
}

fn run(client: &mut Client, code: &str) -> Value {
    let folder = client.setup().guest_path("work");
    eval(client, &format!("const fs = require('fs'); process.chdir({folder:?}); {code}"))
}

#[test]
fn a_file_is_saved_by_way_of_a_temporary_one_and_nothing_else_in_its_folder_is_reached() {
    let mut client = granted("--dir-rw work/graph.json");
    let save = "fs.mkdirSync('graph.json.lock'); fs.writeFileSync('notes.tmp', 'new');
        fs.renameSync('notes.tmp', 'graph.json'); fs.rmdirSync('graph.json.lock');
        return [fs.readdirSync('.'), ...['keys.txt', 'graph.json.bak', 'notes.tmp'].map(fs.existsSync)]";
    assert_eq!(text(&run(&mut client, save)), "graph.json,false,false,false");
    for code in [
        "fs.unlinkSync('graph.json'); fs.symlinkSync('keys.txt', 'graph.json')",
        "fs.mkdirSync('graph.json')",
    ] {
        assert_has(denial(&run(&mut client, code)), &["only a file is granted"]);
    }
    text(&run(&mut client, "fs.writeFileSync('graph.json', 'again')"));
    let setup = client.setup();
    assert_eq!(
        [setup.read("work/graph.json"), setup.read("work/notes.tmp")],
        ["again", "the user's"]
    );
    assert_eq!(fs::read_dir(setup.path("work")).unwrap().count(), 4);
}

#[test]
fn a_write_beside_the_file_is_denied_with_the_grant_that_would_allow_it() {
    let mut client = granted("--dir-rw work/graph.json::/work/graph.json");
    let denied = eval(&mut client, "require('fs').writeFileSync('/work/report.txt', '')");
    assert_has(denial(&denied), &["in no granted folder", "--dir-rw /work/report.txt"]);
}

#[test]
fn a_file_can_be_granted_to_read_or_as_the_one_that_is_writable_in_its_folder() {
    let mut client = granted("--dir work/graph.json");
    assert_eq!(text(&run(&mut client, "return fs.readFileSync('graph.json')")), "old");
    assert_has(denial(&run(&mut client, "fs.writeFileSync('graph.json', '')")), &["read-only"]);

    let mut client = granted("--dir work --dir-rw work/graph.json");
    let save = "fs.writeFileSync('graph.json.1f2e.tmp', fs.readFileSync('notes.tmp'));
        fs.renameSync('graph.json.1f2e.tmp', 'graph.json')";
    text(&run(&mut client, save));
    assert_eq!(client.setup().read("work/graph.json"), "the user's");
    assert_has(denial(&run(&mut client, "fs.unlinkSync('keys.txt')")), &["read-only"]);
}

#[test]
fn nothing_that_is_meant_to_be_beside_the_file_is_put_elsewhere_in_silence() {
    let mut client = granted("--dir-rw work/graph.json");
    for code in [
        "fs.writeFileSync('other.db', '')",
        "fs.renameSync('graph.json', 'graph.json.old')",
        "fs.renameSync('graph.json', '/tmp/a')",
    ] {
        assert_has(denial(&run(&mut client, code)), &["in no granted folder"]);
    }
    let saved = run(&mut client, "fs.writeFileSync('graph.new.json', '')");
    let note = saved["result"]["content"][1]["text"].as_str().unwrap();
    assert_has(note, &["graph.new.json", &format!("work{}.runner-", std::path::MAIN_SEPARATOR)]);
}

#[test]
fn a_guest_still_has_temporary_folders_beside_a_file_that_is_granted_in_tmp() {
    let mut client = granted("--dir-rw work/graph.json::/tmp/graph.json");
    let code = "const fs = require('fs'); const folder = fs.mkdtempSync('/tmp/tmp');
        fs.writeFileSync(folder + '/a', ''); return fs.readdirSync(folder)";
    assert_eq!(text(&eval(&mut client, code)), "a");
}
