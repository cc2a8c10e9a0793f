//! The sample tools, and the world that they target.

use std::path::{Path, PathBuf};
use std::process::Command;

use base64::prelude::{BASE64_STANDARD, Engine};
use wit_parser::{Resolve, WorldId, WorldItem};

use crate::support::*;

/// The width, the height, and how many pixels are as bright as text.
fn look_at(png: &[u8]) -> (u32, u32, usize) {
    let mut reader = png::Decoder::new(std::io::Cursor::new(png)).read_info().unwrap();
    let mut pixels = vec![0; reader.output_buffer_size().unwrap()];
    let frame = reader.next_frame(&mut pixels).unwrap();
    (
        frame.width,
        frame.height,
        pixels.chunks(4).filter(|pixel| pixel.iter().all(|&it| it > 200)).count(),
    )
}

#[test]
fn slides_keeps_its_decks_and_previews_them_small_with_a_link_to_the_full_picture() {
    let mut client = serve("slides", "--no-prefix");
    assert_eq!(
        text(&client.call("create_presentation", json!({ "title": "Plans" }))),
        "Created presentation 1."
    );
    client.call(
        "add_slide",
        json!({ "presentation": 1, "title": "Hello", "bullets": ["One", "Два"] }),
    );
    let content = client.call("preview_slide", json!({ "presentation": 1, "slide": 1 }))["result"]
        ["content"]
        .take();
    let decode = |data: &Value| look_at(&BASE64_STANDARD.decode(data.as_str().unwrap()).unwrap());
    assert!(
        matches!(decode(&content[0]["data"]), (960, 540, 500..5000)),
        "{:?}",
        decode(&content[0]["data"])
    );
    let full = client.request("resources/read", json!({ "uri": content[1]["uri"] }));
    assert!(matches!(decode(&full["result"]["contents"][0]["blob"]), (1920, 1080, 3000..20_000)));

    for (tool, arguments, cause) in [
        (
            "preview_slide",
            json!({ "presentation": 1, "slide": 2 }),
            "no slide 2; the presentation has 1",
        ),
        ("add_slide", json!({ "presentation": 0, "title": "x" }), "no presentation 0"),
        (
            "add_slide",
            json!({ "presentation": 1, "title": "x", "bullets": vec!["x"; 40] }),
            "too much text",
        ),
        ("add_slide", json!({ "presentation": 1, "title": "日本" }), "The font has no '日'"),
    ] {
        assert_has(failure(&client.call(tool, arguments)), &[cause]);
    }
    let log = client.finish();
    assert_has(&log, &["bytes of base64>"]);
    assert!(log.lines().all(|line| line.len() < 2000));
}

/// Each imported or exported function, as `package/interface@MAJOR.MINOR#name`.
fn functions(resolve: &Resolve, world: WorldId) -> Vec<String> {
    let world = &resolve.worlds[world];
    let sides = [("import", &world.imports), ("export", &world.exports)];
    let items =
        sides.into_iter().flat_map(|(side, items)| items.values().map(move |item| (side, item)));
    let names = items.flat_map(|(side, item)| {
        let WorldItem::Interface { id, .. } = item else { panic!("not an interface: {item:?}") };
        let interface = resolve.id_of(*id).unwrap().rsplit_once('.').unwrap().0.to_owned();
        resolve.interfaces[*id]
            .functions
            .keys()
            .map(move |name| format!("{side} {interface}#{name}"))
    });
    names.collect()
}

/// WASI's own definitions, from the crate that implements them for us.
fn wasi_wit() -> PathBuf {
    let metadata =
        Command::new(env!("CARGO")).args(["metadata", "--format-version=1"]).output().unwrap();
    let metadata: Value = serde_json::from_slice(&metadata.stdout).unwrap();
    let package = metadata["packages"]
        .as_array()
        .unwrap()
        .iter()
        .find(|it| it["name"] == "wasmtime-wasi-http")
        .unwrap();
    Path::new(package["manifest_path"].as_str().unwrap()).with_file_name("wit")
}

#[test]
fn every_sample_fits_the_world_and_only_those_that_store_import_anything_of_ours() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let mut resolve = Resolve::new();
    resolve.push_dir(wasi_wit()).unwrap();
    let (package, _) = resolve.push_dir(root.join("wit")).unwrap();
    let allowed = functions(&resolve, resolve.select_world(&[package], Some("guest")).unwrap());

    let mut storing = Vec::new();
    for sample in std::fs::read_dir(root.join("sample-tools")).unwrap() {
        let name = sample.unwrap().file_name().into_string().unwrap();
        let wasm = std::fs::read(GUESTS.join(format!("{name}.wasm"))).unwrap();
        let wit_component::DecodedWasm::Component(resolve, world) =
            wit_component::decode(&wasm).unwrap()
        else {
            panic!("{name} is not a component");
        };
        let used = functions(&resolve, world);
        assert!(used.contains(&"export wasi:cli/run@0.2#run".into()));
        assert_eq!(used.iter().find(|function| !allowed.contains(function)), None, "{name}");
        storing.extend(used.iter().any(|function| function.contains("runner:")).then_some(name));
    }
    assert_eq!(storing, ["slides"]);
}

#[test]
fn echo_stays_small() {
    let size = std::fs::metadata(GUESTS.join("echo.wasm")).unwrap().len();
    assert!(size < 300_000, "{size}");
}
