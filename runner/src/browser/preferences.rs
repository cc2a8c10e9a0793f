//! The settings of the profile that have no flag. They are written anew at each start.

use std::path::Path;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};

/// The value of a content setting that refuses with no question.
const BLOCK: u8 = 2;

/// `authorities` are certificates to trust, in DER.
pub(super) fn preferences(downloads: &Path, authorities: &[Vec<u8>]) -> Value {
    let authorities: Vec<_> = authorities.iter().map(|der| BASE64_STANDARD.encode(der)).collect();
    json!({
        // `*` does not cover the browser's own schemes. It does cover `mailto:` and its like, which start programs.
        "policy": {
            "url_blocklist": ["*", "chrome://*", "chrome-untrusted://*", "devtools://*", "edge://*"],
            "url_allowlist": ["http://*", "https://*", "data://*", "about://*", "blob://*"],
        },
        "webrtc": { "ip_handling_policy": "disable_non_proxied_udp" },
        "certificates": { "ca_certificates": authorities },
        "download": { "default_directory": downloads, "prompt_for_download": false },
        "newtab_page_location_override": "about:blank",
        "credentials_enable_service": false,
        "safebrowsing": { "enabled": false },
        "search": { "suggest_enabled": false },
        "signin": { "allowed": false, "allowed_on_next_startup": false },
        "spellcheck": { "dictionaries": [], "dictionary": "" },
        "browser": { "enable_spellchecking": false },
        "profile": {
            "default_content_setting_values": {
                "bluetooth_guard": BLOCK,
                "file_system_read_guard": BLOCK,
                "file_system_write_guard": BLOCK,
                "hid_guard": BLOCK,
                "media_stream_camera": BLOCK,
                "media_stream_mic": BLOCK,
                "serial_guard": BLOCK,
                "usb_guard": BLOCK,
            },
        },
    })
}
