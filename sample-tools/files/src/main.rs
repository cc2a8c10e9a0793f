//! Reads, searches and changes the folders that it is granted.

mod arranging;
mod editing;
mod folder;
mod listing;
#[cfg(target_os = "wasi")]
mod opening;
mod reading;
mod roots;
mod saving;
mod searching;
mod spelling;
mod walk;

use guest_sdk::server;

use crate::roots::Roots;

/// Replies stop at about this size, and say how to go on: they are for a model to read.
const MAX_REPLY: usize = 64 << 10;

guest_sdk::needs! { folder("the files to work on; --dir-rw lets it change them") }

fn main() -> std::io::Result<()> {
    let roots = Roots::granted();
    let instructions = match roots.is_any_writable() {
        true => "Call `roots` first to see which folders can be read and changed.",
        false => "Call `roots` first to see which folders can be read. None can be changed.",
    };
    server![roots =>
        roots::roots,
        listing::list,
        listing::tree,
        listing::details,
        reading::read,
        reading::read_many,
        reading::view_image,
        searching::glob,
        searching::search,
        editing::write,
        editing::edit,
        editing::edit_many,
        arranging::make_folder,
        arranging::move_to,
        arranging::delete,
    ]
    .instructions(instructions)
    .refuse_unknown_arguments()
    .run()
}
