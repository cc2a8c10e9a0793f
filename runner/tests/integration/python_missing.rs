//! What a Python server lacks fails when it is used, and the call's result says so.

use crate::support::*;

const TABLES: &str = "This server needs the native extension tables (pulled in by tool), which the sandbox does not have.";
const GIT: &str = "This server needs a child process (git), which the sandbox does not have.";

/// `load` runs a text as a module, and returns its `result`.
const PRELUDE: &str = "import contextlib, importlib, importlib.util, itertools, sys
sys.path.append('/tmp')
numbers = itertools.count()
def save(name, source):
    with open(f'/tmp/{name}.py', 'w') as file: file.write(source)
    importlib.invalidate_caches()
def load(source):
    name = f'module{next(numbers)}'
    save(name, source)
    return importlib.import_module(name).result
import builtins; builtins.load, builtins.save = load, save";

/// Each library is native in another way, but for `charts`, which is Python on top of one.
fn index_with_tool(code: &str) -> Index {
    let index = Index::start();
    let libraries: [(&str, &[(&str, &str)]); 6] = [
        (
            "tables",
            &[
                (
                    "tables/__init__.py",
                    "try: from . import _core\nexcept ImportError as error: raise ImportError('Reinstall') from error",
                ),
                ("tables/io.py", ""),
                ("tables/_core.abi3.so", ""),
            ],
        ),
        (
            "sensors",
            &[
                ("sensors/__init__.py", "raise NotImplementedError('platform')"),
                ("sensors/_linux.abi3.so", ""),
            ],
        ),
        (
            "pyyaml",
            &[
                (
                    "yaml/__init__.py",
                    "try: from ._yaml import kind\nexcept ImportError: kind = 'pure'",
                ),
                ("yaml/_yaml.abi3.so", ""),
            ],
        ),
        ("compiled", &[("compiled.py", "kind = 'pure'"), ("compiled.abi3.so", "")]),
        ("charts", &[("charts.py", "import re, tables\nre.match('1', tables.__version__)")]),
        ("broken", &[("broken.py", "import tables\n{}['bug']")]),
    ];
    for (name, files) in libraries {
        index.publish(&format!("{name}@1.0"), &Wheel { files, ..Wheel::default() });
    }
    let needs = libraries.map(|(name, _)| format!("Requires-Dist: {name}"));
    let source = format!("{PRELUDE}\n{code}\n{}", python_probe_source());
    let files = [("tool/__init__.py", ""), ("tool/server.py", &*source), ("tool/_own.abi3.so", "")];
    let metadata = needs.each_ref().map(String::as_str);
    let wheel = Wheel { metadata: &metadata, scripts: &["tool = tool.server:main"], files: &files };
    index.publish("tool@1.0", &wheel);
    index
}

fn connect(index: &Index) -> Client {
    index.setup().serving(&["pypi:tool"]).flags("--no-prefix --timeout=10min").connect()
}

fn load(client: &mut Client, source: &str) -> Value {
    eval(client, &format!("return load({})", json!(source)))
}

fn texts(response: &Value) -> Vec<&str> {
    let blocks = response["result"]["content"].as_array().unwrap();
    blocks.iter().map(|block| block["text"].as_str().unwrap()).collect()
}

#[test]
fn a_missing_standard_module_can_be_imported_and_fails_by_name_when_it_is_used() {
    let index = index_with_tool("");
    let mut client = connect(&index);
    for (module, usage, need) in [
        ("ctypes", "ctypes.CDLL(None)", "ctypes"),
        ("ctypes.util", "ctypes.util.find_library('c')", "ctypes"),
        ("resource", "resource.getrlimit(resource.RLIMIT_AS)", "resource"),
        ("grp", "grp.getgrgid(0)", "grp"),
        ("termios", "termios.ECHO | 1", "termios"),
        ("syslog", "syslog.syslog('a')", "syslog"),
        ("tty", "tty.setraw(0)", "termios"),
        ("curses", "curses.initscr()", "curses"),
        ("tkinter", "tkinter.Tk()", "tkinter"),
        ("readline", "readline.get_line_buffer()", "readline"),
    ] {
        let source = format!("import {module}\ndef result(): return {usage}");
        let response = eval(&mut client, &format!("return load({})()", json!(source)));
        let sentence = format!("This server needs the standard module {need}, which");
        assert_has(failure(&response), &[", in result", &sentence]);
    }
    let source = "import ctypes\nresult = ctypes.sizeof(ctypes.c_long), hasattr(ctypes, 'windll')";
    assert_eq!(texts(&load(&mut client, source)), ["(4, False)"]);
    for module in ["winreg", "msvcrt", "not_installed"] {
        let response = load(&mut client, &format!("import {module}"));
        assert_has(failure(&response), &[&format!("No module named '{module}'")]);
    }
}

#[test]
fn a_placeholder_can_be_declared_with_but_gives_no_value() {
    let index = index_with_tool(
        "import abc, dataclasses, typing, tables, tables.io, charts, sensors
from tables import Frame
from . import _own
class Sheet(Frame, abc.ABC):
    def __init__(self): super().__init__()
@dataclasses.dataclass
class Report:
    rows: tables.Array[Frame] | None = None
@tables.compiled
def plain(frame: Frame | int, other: typing.Optional[Frame]) -> list[Frame]: ...
@tables.compiled(cache=True)
def configured(): ...
def hinted(frame: Frame | int, other: typing.Optional[Frame]) -> list[Frame]: ...",
    );
    let mut client = connect(&index);
    let mut run = |code: &str| eval(&mut client, &format!("import tool.server as s\n{code}"));
    for (code, expected) in [
        ("return len(s.typing.get_type_hints(s.hinted)), s.Report().rows", "(3, None)"),
        ("return isinstance(1, s.Frame), 'tables' in s.sys.modules", "(False, False)"),
        ("try: 1 / 0\nexcept s.tables.Error: pass\nexcept ZeroDivisionError: return 'own'", "own"),
    ] {
        assert_eq!(texts(&run(code)), [expected]);
    }
    for usage in [
        "s.Frame()",
        "s.Sheet()",
        "s.plain(1, 2)",
        "s.configured()",
        "s.tables.io.read('a')",
        "s.charts.draw()",
        "2 * s.tables.pi",
        "s.tables.pi < 4",
        "s.tables.size == 0",
        "1 if s.tables.ready else 2",
        "list(s.tables.names)",
        "'a' in s.tables.names",
        "f'{s.tables.pi}'",
        "'%s' % s.tables.pi",
        "float(s.tables.names[0])",
    ] {
        let response = run(&format!("return {usage}"));
        assert_has(failure(&response), &[TABLES]);
        assert_eq!(texts(&response).len(), 1, "{response}");
    }
    assert_has(failure(&run("s.sensors.read()")), &["needs the native extension sensors"]);
    assert_has(failure(&run("s._own.run()")), &["needs the native extension tool"]);
    let response = run("from tool import _own, _own as again\n_own.run()");
    assert_has(failure(&response), &["needs the native extension tool"]);
    assert!(!failure(&response).contains("circular"), "{response}");
    // A library's own fault is not taken for a lack.
    assert_has(failure(&load(&mut client, "import broken")), &["KeyError: 'bug'"]);
}

#[test]
fn an_optional_import_falls_back_in_silence_even_after_another_was_given_a_placeholder() {
    let index = index_with_tool("import tables, ctypes\nfrom . import _own");
    let mut client = connect(&index);
    eval(&mut client, "save('plots', 'import tables'); save('outer', 'import plots')");
    let fall_back = "\nexcept ImportError: result = 'pure'";
    for source in [
        &format!("try: import tables{fall_back}"),
        &format!("try: import sensors{fall_back}"),
        &format!("try: import ctypes.util{fall_back}"),
        &format!("try: from charts import draw{fall_back}"),
        &format!("try: from tool import _own{fall_back}"),
        &format!("try: import outer{fall_back}"),
        &format!("import importlib\ntry: importlib.import_module('tables'){fall_back}"),
        &format!("def find(): import tables\ntry: find(){fall_back}"),
        &format!("try:\n try: import tables\n finally: pass{fall_back}"),
        &format!("try:\n try: import tables\n except ImportError: raise{fall_back}"),
        "try: import tables\nexcept: result = 'pure'",
        "try: import tables\nexcept Exception: result = 'pure'",
        "try: import tables\nexcept KeyError: pass\nexcept (OSError, ImportError): result = 'pure'",
        "try: import tables\nexcept ModuleNotFoundError as error:\n if error.name != 'tables': raise\n result = 'pure'",
        "import contextlib\nresult = 'pure'\nwith contextlib.suppress(ImportError):\n import tables\n result = 'native'",
        "from importlib.util import find_spec\n\
            found = [name for name in ('tables', 'sensors', 'ctypes', 'grp', 'tool._own', 'yaml', 'json') if find_spec(name)]\n\
            result = 'pure' if found == ['yaml', 'json'] else found",
        "from yaml import kind as result",
        "from compiled import kind as result",
    ] {
        assert_eq!(texts(&load(&mut client, source)), ["pure"], "{source}");
    }
    for guard in ["ImportError", "Exception"] {
        let code = format!("try: import tables\nexcept {guard}: return 'pure'");
        assert_eq!(texts(&eval(&mut client, &code)), ["pure"]);
    }
}

#[test]
fn a_guard_that_only_gives_up_is_no_fallback() {
    let index = index_with_tool("");
    let mut client = connect(&index);
    eval(&mut client, "save('plots', 'import tables')");
    for source in [
        "import sys\ntry: import tables\nexcept ImportError as error:\n print(error, file=sys.stderr)\n sys.exit(1)",
        "try: import tables\nexcept ImportError as error: raise RuntimeError('Install it') from error",
        "try: import tables\nexcept KeyError: tables = None",
        "with open('/tmp/plots.py'): import tables",
        "def main():\n global tables\n try: from plots import tables\n except ImportError as error:\n  print('Install it')\n  return 1\nmain()",
    ] {
        let response = load(&mut client, &format!("{source}\nresult = repr(tables)"));
        assert_eq!(texts(&response), ["<tables, which the sandbox does not have>"], "{source}");
    }
}

#[test]
fn a_lack_that_a_python_server_swallows_is_in_the_result_of_each_call_that_met_it() {
    let index = index_with_tool("import tables");
    let mut client = connect(&index);
    for (attempt, sentence) in [
        ("import subprocess; subprocess.run(['git'])", GIT),
        ("import tool.server; tool.server.tables.read()", TABLES),
        ("import tables; tables.read()", TABLES),
        ("load('import tables; tables.read()')", TABLES),
    ] {
        for _ in 0..2 {
            let response =
                eval(&mut client, &format!("try: {attempt}\nexcept Exception: return []"));
            assert_eq!(
                (text(&response), texts(&response)),
                ("[]", vec!["[]", sentence]),
                "{attempt}"
            );
        }
        assert_eq!(texts(&eval(&mut client, "return 1")), ["1"]);
    }
    assert_eq!(texts(&eval(&mut client, "import platform; platform.processor()")), ["None"]);
    let flood =
        "import os\nfor number in range(50):\n try: os.system(f'p{number}')\n except OSError: pass";
    assert_eq!(texts(&eval(&mut client, flood)).len(), 1 + 8);
}

#[test]
fn a_lack_that_a_node_server_swallows_is_in_the_result_unless_it_only_looked_for_an_addon() {
    let mut client = Setup::probe("--env A_TOKEN=hunter2-and-more").connect();
    let swallowing = |attempt: &str| format!("try {{ {attempt} }} catch {{ return 'none' }}");
    let response = eval(&mut client, &swallowing("require('child_process').execSync('git')"));
    assert_eq!((text(&response), texts(&response)), ("none", vec!["none", GIT]));
    let secret = swallowing("require('child_process').execSync(process.env.A_TOKEN)");
    assert_has(texts(&eval(&mut client, &secret))[1], &["a child process ([secret])"]);
    let addon =
        swallowing("require('fs').writeFileSync('/tmp/a.node', ''); require('/tmp/a.node')");
    assert_eq!(texts(&eval(&mut client, &addon)), ["none"]);
}

#[test]
fn adding_a_server_names_the_native_packages_that_are_missing_but_no_speed_up() {
    let index = index_with_tool("import tables");
    index.server("plain@1.0", &["Requires-Dist: pyyaml", "Requires-Dist: compiled"], "");
    let setup = index.setup();
    let sentence = "The sandbox does not have the native packages sensors, tables and tool. Tools that use them will fail.";
    assert_has(&setup.configure("add pypi:tool").ok(), &["tool__eval", sentence]);
    let added = setup.configure("add pypi:plain").ok();
    assert!(!added.contains("native"), "{added}");
}

#[test]
fn asking_for_another_pydantic_names_the_one_that_the_runtime_holds() {
    let index = Index::start();
    let core = linked_version("pydantic-core");
    index.library(&format!("pydantic-core@{core}")).library("pydantic-core@2.1");
    index.add_file("pydantic-core@2.0", ".tar.gz", Vec::new());
    index.add_file("pydantic@2.11", ".tar.gz", Vec::new());
    for (version, core) in [("2.12", "2.0"), ("2.13", "2.1"), ("2.14", &*core)] {
        let metadata = &[&*format!("Requires-Dist: pydantic-core=={core}")];
        index.publish(&format!("pydantic@{version}"), &Wheel { metadata, ..Wheel::default() });
    }
    index.server("tool@1.0", &["Requires-Dist: pydantic"], "");
    index.server("old@1.0", &["Requires-Dist: pydantic<2.14"], "");
    index.server("unbuilt@1.0", &["Requires-Dist: pydantic", "Requires-Dist: source"], "");
    index.add_file("source@1.0", ".tar.gz", Vec::new());
    let setup = index.setup();
    for line in ["add pypi:tool --with pydantic<2.14", "add pypi:old"] {
        let cause =
            "cannot use pydantic 2.14, the version that goes with the runtime's pydantic-core";
        assert_has(&setup.configure(line).err, &[cause]);
    }
    assert_has(&setup.configure("add pypi:unbuilt").err, &["has no wheel for Python 3.14"]);
}

#[test]
fn adding_or_importing_the_fetch_server_offers_the_sample_that_keeps_links() {
    let index = Index::start();
    index.server("mcp-server-fetch@1.0", &[], "");
    let servers =
        json!({ "mcpServers": { "web": { "command": "uvx", "args": ["mcp-server-fetch"] } } });
    let setup = index.setup().put("servers.json", servers.to_string());
    for line in ["import --client cursor --file servers.json", "add pypi:mcp-server-fetch"] {
        assert_has(&setup.configure(line).ok(), &["few of a page's links", "own `fetch` sample"]);
    }
}
