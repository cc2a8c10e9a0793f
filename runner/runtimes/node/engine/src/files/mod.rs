//! The file system, as calls from JavaScript. A failure throws WASI's name for it, as a string.

mod file;
mod layer;
mod mounts;
mod tree;

use std::cell::RefCell;
use std::collections::BTreeMap;

use rquickjs::convert::List;
use rquickjs::function::Func;
use rquickjs::{Ctx, IntoJs, Object, Result, Value};
use wasip2::filesystem::types::{Datetime, DescriptorStat, ErrorCode, NewTimestamp};

use self::file::File;
use self::tree::Tree;
use crate::bytes::{self, Bytes};

const FIRST_FD: u32 = 3;

thread_local! {
    static TREE: RefCell<Option<Tree>> = const { RefCell::new(None) };
    static OPEN: RefCell<BTreeMap<u32, File>> = const { RefCell::new(BTreeMap::new()) };
}

type Outcome<T> = std::result::Result<T, ErrorCode>;

pub(crate) fn add<'js>(host: &Object<'js>) -> Result<()> {
    let files = Object::new(host.ctx().clone())?;
    add_for_paths(&files)?;
    add_for_descriptors(&files)?;
    host.set("files", files)
}

/// Closes their handles. They are opened again when they are next needed.
pub(crate) fn forget_mounts() {
    TREE.take();
}

fn with_tree<T>(work: impl FnOnce(&Tree) -> T) -> T {
    TREE.with_borrow_mut(|tree| work(tree.get_or_insert_with(Tree::new)))
}

fn add_for_paths<'js>(files: &Object<'js>) -> Result<()> {
    macro_rules! export {
        ($name:literal, |$tree:ident $(, $argument:ident: $type:ty)*| $body:expr) => {
            files.set($name, Func::from(|ctx: Ctx<'js>, $($argument: $type),*| {
                with_tree(|$tree| $body).map_err(|code| throw(&ctx, code))
            }))?
        };
    }
    export!("mounts", |tree| Ok(tree.mount_points()));
    export!("cwd", |tree| Ok(tree.cwd()));
    export!("chdir", |tree, path: String| tree.change_directory(&path));
    export!("stat", |tree, path: String, follow: bool| tree.stat(&path, follow).map(numbers));
    export!("identity", |tree, path: String, follow: bool| tree.identity(&path, follow));
    export!("realpath", |tree, path: String| tree.real_path(&path));
    export!("readlink", |tree, path: String| tree.read_link(&path));
    export!("mkdir", |tree, path: String| tree.create_directory(&path));
    export!("rmdir", |tree, path: String| tree.remove_directory(&path));
    export!("unlink", |tree, path: String| tree.remove_file(&path));
    export!("rename", |tree, from: String, to: String| tree.rename(&from, &to));
    export!("link", |tree, from: String, to: String| tree.link(&from, &to));
    export!("symlink", |tree, target: String, path: String| tree.symlink(&target, &path));
    export!("utimes", |tree, path: String, follow: bool, accessed: f64, modified: f64| {
        tree.set_times(&path, follow, timestamp(accessed), timestamp(modified))
    });
    export!("readdir", |tree, path: String| {
        let entries = tree.list(&path)?.into_iter();
        Ok(entries.map(|(name, kind)| List((name, kind as u8))).collect::<Vec<_>>())
    });
    export!("open", |tree, path: String, flags: u32| {
        let file = tree.open(&path, flags)?;
        Ok(OPEN.with_borrow_mut(|open| {
            let fd = open.last_key_value().map_or(FIRST_FD, |(last, _)| last + 1);
            open.insert(fd, file);
            fd
        }))
    });
    Ok(())
}

fn add_for_descriptors<'js>(files: &Object<'js>) -> Result<()> {
    macro_rules! export {
        ($name:literal, |$file:ident $(, $argument:ident: $type:ty)*| $body:expr) => {
            files.set($name, Func::from(|ctx: Ctx<'js>, fd: u32, $($argument: $type),*| {
                let outcome = OPEN.with_borrow_mut(|open| {
                    let $file = open.get_mut(&fd).ok_or(ErrorCode::BadDescriptor)?;
                    $body
                });
                outcome.map_err(|code| throw(&ctx, code))
            }))?
        };
    }
    export!("read", |file, len: f64, at: Option<f64>| {
        file.read(len as u64, at.map(|at| at as u64)).map(Content::Bytes)
    });
    export!("readRest", |file, as_text: bool| {
        file.read_to_end().map(if as_text { Content::Text } else { Content::Bytes })
    });
    export!("write", |file, data: Bytes<'js>, at: Option<f64>| {
        file.write(data.as_slice(), at.map(|at| at as u64)).map(|()| data.as_slice().len())
    });
    export!("fstat", |file| file.descriptor.stat().map(numbers));
    export!("fidentity", |file| file.descriptor.metadata_hash().map(tree::inode_number));
    export!("fsync", |file| file.descriptor.sync());
    export!("ftruncate", |file, len: f64| file.descriptor.set_size(len as u64));
    export!("futimes", |file, accessed: f64, modified: f64| {
        file.descriptor.set_times(timestamp(accessed), timestamp(modified))
    });
    let close = |ctx: Ctx<'js>, fd: u32| {
        let closed = OPEN.with_borrow_mut(|open| open.remove(&fd));
        closed.map(drop).ok_or_else(|| throw(&ctx, ErrorCode::BadDescriptor))
    };
    files.set("close", Func::from(close))
}

enum Content {
    Bytes(Vec<u8>),
    Text(Vec<u8>),
}

impl<'js> IntoJs<'js> for Content {
    fn into_js(self, ctx: &Ctx<'js>) -> Result<Value<'js>> {
        match self {
            Self::Bytes(content) => bytes::array(ctx, content),
            Self::Text(content) => String::from_utf8_lossy(&content).as_ref().into_js(ctx),
        }
    }
}

/// Its type, links and size, and in milliseconds when it was accessed, modified and changed.
fn numbers(stat: DescriptorStat) -> Vec<f64> {
    let milliseconds = |time: Option<Datetime>| {
        time.map_or(0.0, |time| time.seconds as f64 * 1e3 + f64::from(time.nanoseconds) / 1e6)
    };
    vec![
        f64::from(stat.type_ as u8),
        stat.link_count as f64,
        stat.size as f64,
        milliseconds(stat.data_access_timestamp),
        milliseconds(stat.data_modification_timestamp),
        milliseconds(stat.status_change_timestamp),
    ]
}

fn timestamp(milliseconds: f64) -> NewTimestamp {
    NewTimestamp::Timestamp(Datetime {
        seconds: (milliseconds / 1e3) as u64,
        nanoseconds: (milliseconds % 1e3 * 1e6) as u32,
    })
}

fn throw(ctx: &Ctx<'_>, code: ErrorCode) -> rquickjs::Error {
    code.name().into_js(ctx).map_or_else(|error| error, |name| ctx.throw(name))
}
