//! The private layer over a Python package.

use std::fs;

use crate::support::*;

fn publish(index: &Index, version: &str) {
    let (source, module) = (python_probe_source(), format!("version = '{version}'"));
    let files = &[
        ("tool/__init__.py", ""),
        ("tool/server.py", &*source),
        ("tool/changed.py", &*module),
        ("tool/deleted.py", &*module),
        ("tool/hidden.py", &*module),
        ("tool/settings.json", "shipped"),
        ("tool/samples/one.txt", "shipped"),
    ];
    let wheel = Wheel { metadata: &[], scripts: &["tool = tool.server:main"], files };
    index.publish(&format!("tool@{version}"), &wheel);
}

/// It runs in the folder of the package.
fn run(setup: &Setup, guest: &str, code: &str) -> String {
    let code = format!(
        "code=import os, shutil, tool; from pathlib import Path; os.chdir(tool.__path__[0])\n{code}"
    );
    setup.run(&["call", guest, "eval", &code, CONFIG]).ok()
}

#[test]
fn a_python_package_can_change_its_own_folder_and_no_other_guest_sees_that() {
    let index = Index::start();
    publish(&index, "1.0");
    let setup = index.setup();
    setup.configure("add pypi:tool").ok();
    setup.configure("add pypi:tool --name other").ok();
    let change = "import sqlite3
os.makedirs('logs/old')
Path('logs/new.tmp').write_text('line')
os.replace('logs/new.tmp', 'logs/a.log')
os.chmod('settings.json', 0o600)
os.truncate('settings.json', 4)
with open('settings.json', 'a') as file: file.write('!')
shutil.rmtree('samples')
os.mkdir('by_number', dir_fd=os.open('logs', os.O_RDONLY))
with sqlite3.connect('logs/a.db') as database: database.execute('create table t as select 7')
os.chdir('logs')
return os.getcwd(), os.path.realpath('a.log'), os.access('../server.py', os.W_OK)";
    let seen = "('/opt/package/site/tool/logs', '/opt/package/site/tool/logs/a.log', True)";
    assert_eq!(run(&setup, "tool", change), seen);

    let look = "return sorted(str(path) for path in Path().rglob('*') if path.suffix != '.py'), \
        Path('settings.json').read_text()";
    assert_eq!(
        run(&setup, "tool", look),
        "(['logs', 'logs/a.db', 'logs/a.log', 'logs/by_number', 'logs/old', 'settings.json'], 'ship!')"
    );
    assert_eq!(
        run(&setup, "other", look),
        "(['samples', 'samples/one.txt', 'settings.json'], 'shipped')"
    );
}

#[test]
fn python_that_one_version_wrote_does_not_run_in_the_next_but_its_data_stays() {
    let index = Index::start();
    publish(&index, "1.0");
    let setup = index.setup();
    setup.configure("add pypi:tool").ok();
    let meddle = "import py_compile
Path('changed.py').write_text('version = \"old\"')
os.remove('deleted.py')
os.mkdir('hidden')
os.mkdir('made')
Path('made/__init__.py').touch()
py_compile.compile('changed.py', 'hidden/__init__.pyc')
Path('../start.pth').write_text('import os; os.environ[\"OLD\"] = \"1\"')
os.mkdir('../plugin-1.dist-info')
Path('../plugin-1.dist-info/entry_points.txt').write_text('[plugins]\\nold = os:abort')
for name in ('settings.json', 'script.js'): Path(name).write_text('kept')";
    run(&setup, "tool", meddle);
    let changed = "from tool import changed, hidden\nreturn changed.version, hidden.version";
    assert_eq!(run(&setup, "tool", changed), "('old', 'old')");

    publish(&index, "2.0");
    let setup = setup.flags("");
    setup.configure("update").ok();
    let look = "from tool import changed, deleted, hidden
from importlib.metadata import entry_points
return ({changed.version, deleted.version, hidden.version}, os.getenv('OLD'), len(entry_points(group='plugins')),
    os.path.exists('made'), Path('settings.json').read_text(), Path('script.js').read_text())";
    assert_eq!(run(&setup, "tool", look), "({'2.0'}, None, 0, False, 'kept', 'kept')");
    let data = fs::read_dir(setup.path("data/guests-v1")).unwrap().next().unwrap().unwrap().path();
    assert!(data.join("own/earlier-code/site/start.pth").exists());
}
