//! Pictures that are too large to send, from a guest that knows nothing of the runner.

use std::fs;
use std::io::{Cursor, Write};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use crate::support::*;

/// A PNG of noise, which takes three bytes for each pixel.
fn noise(width: u32, height: u32) -> Vec<u8> {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(width.into());
    let samples: Vec<u8> = (0..width * height * 3).map(|_| rng.random()).collect();
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, width, height);
    encoder.set_color(png::ColorType::Rgb);
    encoder.set_compression(png::Compression::NoCompression);
    encoder.write_header().unwrap().write_image_data(&samples).unwrap();
    file
}

fn image(file: &[u8]) -> Value {
    json!({ "type": "image", "data": BASE64_STANDARD.encode(file), "mimeType": "image/png" })
}

/// Decodes all of the picture that `holder` has under `key`, as the type that it declares.
#[track_caller]
fn size_of(holder: &Value, key: &str) -> (usize, usize) {
    let file = Cursor::new(BASE64_STANDARD.decode(holder[key].as_str().unwrap()).unwrap());
    if holder["mimeType"] == "image/jpeg" {
        let mut decoder = zune_jpeg::JpegDecoder::new(file);
        decoder.decode().unwrap();
        return decoder.dimensions().unwrap();
    }
    assert_eq!(holder["mimeType"], "image/png");
    let mut reader = png::Decoder::new(file).read_info().unwrap();
    let frame = reader.next_frame(&mut vec![0; reader.output_buffer_size().unwrap()]).unwrap();
    (frame.width as usize, frame.height as usize)
}

#[track_caller]
fn assert_links_to(link: &Value, file: &[u8]) {
    assert_eq!(json!([link["type"], link["mimeType"]]), json!(["resource_link", "image/png"]));
    assert!(fs::read(path_of(link)).unwrap() == file);
}

/// Its tool `result` answers with its arguments, and has an output schema like `read_media_file`'s.
fn media_server(media_type: Value) -> (Client, Value) {
    let block = json!({
        "type": "object",
        "properties": { "type": { "enum": ["image", "audio"] }, "data": { "type": "string" }, "mimeType": media_type },
        "required": ["type", "data", "mimeType"],
        "additionalProperties": false,
    });
    let content = json!({ "type": "array", "items": { "anyOf": [block] } });
    let schema =
        json!({ "type": "object", "properties": { "content": content }, "required": ["content"] });
    let tool = json!({ "name": "result", "inputSchema": {}, "outputSchema": schema });
    let script = json!({ "tools/list": { "tools": [tool] } });
    (Setup::scripted(&[("a", script)]).flag("--no-prefix").connect(), schema)
}

fn twice(file: &[u8]) -> Value {
    json!({ "content": [image(file)], "structuredContent": { "content": [image(file)] } })
}

#[test]
fn a_picture_that_is_sent_twice_arrives_shrunk_in_both_places_with_a_link_to_the_original() {
    let (mut client, schema) = media_server(json!({ "type": "string" }));
    // The first would fit by itself, and the second is 900 KB.
    for (width, height) in [(600, 400), (600, 500)] {
        let file = noise(width, height);
        let result = client.call("result", twice(&file))["result"].take();
        assert_accepted(&result, &schema);
        let [picture, original, data] = &result["content"].as_array().unwrap()[..] else {
            panic!("there are not three blocks");
        };
        assert_eq!(size_of(picture, "data"), (width as usize, height as usize));
        assert!(result["structuredContent"] == json!({ "content": [picture] }));
        assert_links_to(original, &file);
        assert_has(original["description"].as_str().unwrap(), &["smaller copy"]);
        assert_has(data["description"].as_str().unwrap(), &["/content/0/data was replaced"]);
    }
    assert!(client.longest_line <= 1_000_000);
}

#[test]
fn a_copy_that_the_schema_would_not_take_is_only_in_the_content() {
    let (mut client, schema) = media_server(json!({ "const": "image/png" }));
    let result = client.call("result", twice(&noise(600, 500)))["result"].take();
    assert_accepted(&result, &schema);
    assert_eq!(result["content"][0]["mimeType"], "image/jpeg");
    assert_has(
        result["structuredContent"]["content"][0]["data"].as_str().unwrap(),
        &["[Too large"],
    );
}

#[test]
fn several_pictures_share_the_line_and_keep_their_places() {
    let mut client = serve("unruly", "--max-inline 60000");
    let files = [noise(400, 200), noise(10, 10), noise(300, 300)];
    let mut first = image(&files[0]);
    first["annotations"] = json!({ "priority": 1 });
    let caption = json!({ "type": "text", "text": "between" });
    let blob = BASE64_STANDARD.encode(&files[2]);
    let resource = json!({ "uri": "file:///a.png", "mimeType": "image/png", "blob": blob });
    let embedded = json!({ "type": "resource", "resource": resource });
    let sent = json!({ "content": [first, caption, image(&files[1]), embedded] });
    let content = client.call("unruly__result", sent)["result"]["content"].take();

    let (width, height) = size_of(&content[0], "data");
    assert!((100..400).contains(&width) && height == width / 2, "{width}x{height}");
    assert_eq!(content[0]["annotations"], json!({ "priority": 1 }));
    assert_links_to(&content[1], &files[0]);
    assert_has(
        content[1]["description"].as_str().unwrap(),
        &["400x200", &format!("{width}x{height}")],
    );
    assert_eq!([&content[2], &content[3]], [&caption, &image(&files[1])]);
    assert_eq!(content[4]["resource"]["uri"], "file:///a.png");
    assert!(size_of(&content[4]["resource"], "blob").0 >= 100);
    assert_links_to(&content[5], &files[2]);
    assert!(client.longest_line <= 60_000);
}

#[test]
fn a_prompt_and_a_resource_get_a_copy_too_in_any_revision() {
    let file = noise(60, 60);
    let blob = BASE64_STANDARD.encode(&file);
    let script = json!({
        "prompts/list": { "prompts": [{ "name": "look" }] },
        "prompts/get": { "messages": [{ "role": "assistant", "content": image(&file) }] },
        "resources/list": { "resources": [{ "uri": "a://b", "name": "b" }] },
        "resources/read": { "contents": [{ "uri": "a://b", "mimeType": "image/png", "blob": blob }] },
    });
    for (revision, link_type) in [("2024-11-05", "text"), (MODERN, "resource_link")] {
        let setup = Setup::scripted(&[("a", script.clone())]);
        let mut client = setup.flag("--no-prefix").flag("--max-inline=10000").connect_as(revision);
        let prompt = client.request("prompts/get", json!({ "name": "look" }))["result"].take();
        let messages = &prompt["messages"];
        assert!(size_of(&messages[0]["content"], "data").0 >= 32);
        assert_eq!([&messages[0]["role"], &messages[1]["role"]], ["assistant"; 2]);
        assert_eq!(messages[1]["content"]["type"], link_type);

        let read = client.request("resources/read", json!({ "uri": "a://b" }))["result"].take();
        assert_eq!(read["contents"][0]["_meta"]["runner/link"]["size"], file.len());
        assert!(size_of(&read["contents"][1], "blob").0 >= 32);
        assert!(client.longest_line <= 10_000);
    }
}

/// A PNG that is all black, and so has thousands of pixels for each of its bytes.
fn black(width: u32, height: u32) -> Vec<u8> {
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, width, height);
    encoder.set_depth(png::BitDepth::One);
    encoder.set_filter(png::Filter::NoFilter);
    let mut writer = encoder.write_header().unwrap();
    let mut rows = writer.stream_writer().unwrap();
    for _ in 0..height {
        rows.write_all(&vec![0; width as usize / 8]).unwrap();
    }
    rows.finish().unwrap();
    writer.finish().unwrap();
    file
}

#[test]
fn a_bomb_or_a_damaged_picture_is_only_linked_to() {
    let mut client = serve("unruly", "--max-inline 10000");
    let sound = noise(200, 200);
    for (file, cause) in [
        (&black(16_000, 16_000)[..], "16000x16000 pixels are too many"),
        (&sound[..sound.len() / 2], "it is damaged"),
    ] {
        let result =
            client.call("unruly__result", json!({ "content": [image(file)] }))["result"].take();
        assert_eq!((result.get("isError"), result["content"].get(1)), (None, None));
        assert_links_to(&result["content"][0], file);
        assert_has(result["content"][0]["description"].as_str().unwrap(), &[cause]);
    }
    #[cfg(target_os = "linux")]
    assert!(client.peak_mib() < 96, "{} MiB", client.peak_mib());
}

#[test]
fn a_file_is_decoded_up_to_32_mib() {
    let mut client = serve("unruly", "--timeout 10min");
    for (len, has_copy) in [(32 << 20, true), ((32 << 20) + 1, false)] {
        // A decoder ignores what follows the picture, which here is zeroes.
        let mut start = noise(40, 40);
        start.resize(9000 + len % 3, 0);
        let data = BASE64_STANDARD.encode(&start[..9000]);
        let end = BASE64_STANDARD.encode(&start[9000..]);
        let arguments = json!({
            "before": format!(r#"{{"jsonrpc":"2.0","id":$ID,"result":{{"content":[{{"type":"image","data":"{data}"#),
            "unit": "AAAA",
            "times": (len - start.len()) / 3,
            "after": format!("{end}\"}}]}}}}\n"),
        });
        let content = client.call("unruly__stream", arguments)["result"]["content"].take();
        assert_eq!(content[0]["type"] == "image", has_copy);
        let link = &content[usize::from(has_copy)];
        assert_eq!(link["size"], len);
        assert_eq!(link["description"].to_string().contains("too large to decode"), !has_copy);
    }
}
