//! Logs requests and replies in a form that no host's log reader can choke on.

use std::io::Write;

/// The longest line logged, its line feed included.
const MAX_LINE: usize = 10_000;

/// How a picture's base64 begins in the JSON that we write.
const IMAGE: &str = r#""type":"image","data":""#;

/// [`log`], behind a pointer so that only guests that use it carry its code.
pub(crate) type Log = fn(&str, &[u8]);

pub(crate) fn log(label: &str, message: &[u8]) {
    let _ =
        std::io::stderr().write_all(summarize(label, &String::from_utf8_lossy(message)).as_bytes());
}

fn summarize(label: &str, message: &str) -> String {
    let mut line = format!("{label}: ");
    let mut rest = message;
    while let Some((before, after)) = rest.split_once(IMAGE).filter(|_| line.len() < MAX_LINE) {
        let len = after.find('"').unwrap_or(after.len());
        line.extend([start(before), IMAGE, &format!("<{len} bytes of base64>")]);
        rest = &after[len..];
    }
    line.push_str(start(rest));
    if line.len() >= MAX_LINE {
        let note = format!("... ({} bytes in all)", message.len());
        line.truncate(line.floor_char_boundary(MAX_LINE - note.len() - 1));
        line.push_str(&note);
    }
    line + "\n"
}

/// Enough of `text` to fill a line.
fn start(text: &str) -> &str {
    &text[..text.ceil_char_boundary(MAX_LINE)]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_are_cut_only_past_ten_kilobytes() {
        let fits = "x".repeat(MAX_LINE - "reply: \n".len());
        assert_eq!(summarize("reply", &fits), format!("reply: {fits}\n"));
        for message in [fits + "x", "語".repeat(MAX_LINE)] {
            let line = summarize("reply", &message);
            assert!(line.len() <= MAX_LINE);
            assert!(line.ends_with(&format!("... ({} bytes in all)\n", message.len())));
        }
    }

    #[test]
    fn a_picture_is_shown_as_its_length() {
        let mut block = crate::json::Text::default();
        crate::Content::image(&[0; 30_000], "image/png").write(crate::rpc::MODERN, &mut block);
        assert_eq!(
            summarize("reply", str::from_utf8(&block.0).unwrap()),
            "reply: {\"type\":\"image\",\"data\":\"<40000 bytes of base64>\",\"mimeType\":\"image/png\"}\n"
        );
    }
}
