//! The file system, as calls from JavaScript. A failure throws its name, such as "ENOENT", as a string.

mod values;

use common::files::{self, Attribute, Permits};
use common::{Outcome, descriptors, paths, tree};
use rquickjs::convert::List;
use rquickjs::function::Func;
use rquickjs::{Ctx, Object, Result};

use self::values::{Content, bytes_of, numbers, open_flags, owner, spell, throw, times};
use crate::bytes::Bytes;

pub(crate) fn add<'js>(host: &Object<'js>) -> Result<()> {
    let object = Object::new(host.ctx().clone())?;
    object.set("cwd", Func::from(|| spell(&paths::working_folder())))?;
    object.set("umask", Func::from(files::set_umask))?;
    object.set("ownIds", Func::from(|| List(files::own_ids())))?;
    object.set("spell", Func::from(|path: Bytes<'js>| spell(path.as_slice())))?;
    object.set("bytesOf", Func::from(|path: String| Content::Bytes(bytes_of(&path))))?;
    add_for_paths(&object)?;
    add_for_descriptors(&object)?;
    host.set("files", object)
}

fn add_for_paths<'js>(object: &Object<'js>) -> Result<()> {
    macro_rules! export {
        ($name:literal, |$path:ident $(, $argument:ident: $type:ty)*| $body:expr) => {
            object.set($name, Func::from(|ctx: Ctx<'js>, path: String, $($argument: $type),*| {
                absolute(&path).and_then(|$path| $body).map_err(|errno| throw(&ctx, errno))
            }))?
        };
    }
    export!("chdir", |path| tree::change_folder(&path));
    export!("stat", |path, follow: bool| tree::status(&path, follow).map(numbers));
    export!("access", |path, mode: u32| {
        let mut wanted = Permits::empty();
        for (bit, permit) in [(4, Permits::READ), (2, Permits::WRITE), (1, Permits::EXECUTE)] {
            wanted.set(permit, mode & bit != 0);
        }
        tree::check_access(&path, wanted)
    });
    export!("realpath", |path| tree::real_path(&path).map(|real| spell(&real)));
    export!("readlink", |path| tree::read_link(&path).map(|target| spell(&target)));
    export!("readdir", |path| {
        let mut entries = tree::list(&path)?;
        // As libuv's are.
        entries.sort_unstable_by(|one, other| one.name.cmp(&other.name));
        Ok(entries.iter().map(|entry| List((spell(&entry.name), entry.mode))).collect::<Vec<_>>())
    });
    export!("open", |path, flags: u32, mode: u32| tree::open(&path, open_flags(flags), mode));
    export!("mkdir", |path, mode: u32| tree::create_folder(&path, mode));
    export!("rmdir", |path| tree::remove_folder(&path));
    export!("unlink", |path| tree::remove_file(&path));
    export!("rename", |path, to: String| tree::rename(&path, &absolute(&to)?));
    export!("link", |path, to: String| tree::hard_link(&path, &absolute(&to)?));
    export!("symlink", |path, target: String| tree::symbolic_link(&bytes_of(&target), &path));
    export!("chmod", |path, mode: u32| tree::set_attribute(&path, true, Attribute::Mode(mode)));
    export!("chown", |path, follow: bool, user: f64, group: f64| {
        tree::set_attribute(&path, follow, owner(user, group))
    });
    export!("utimes", |path, follow: bool, accessed: f64, modified: f64| {
        tree::set_attribute(&path, follow, times(accessed, modified))
    });
    Ok(())
}

fn add_for_descriptors<'js>(object: &Object<'js>) -> Result<()> {
    macro_rules! export {
        ($name:literal, |$open:ident $(, $argument:ident: $type:ty)*| $body:expr) => {
            object.set($name, Func::from(|ctx: Ctx<'js>, fd: i32, $($argument: $type),*| {
                descriptors::get(fd).and_then(|$open| Ok($body?)).map_err(|errno| throw(&ctx, errno))
            }))?
        };
    }
    export!("read", |open, len: f64, at: Option<f64>| {
        open.read_up_to(len as usize, at.map(|at| at as u64)).map(Content::Bytes)
    });
    export!("readRest", |open, as_text: bool| {
        open.read_to_end().map(if as_text { Content::Text } else { Content::Bytes })
    });
    export!("write", |open, data: Bytes<'js>, at: Option<f64>| {
        open.write_all(data.as_slice(), at.map(|at| at as u64)).map(|()| data.as_slice().len())
    });
    export!("fstat", |open| open.file.status().map(numbers));
    export!("fsync", |open| open.file.sync());
    export!("ftruncate", |open, len: f64| open.file.set_size(len as u64));
    export!("fchmod", |open, mode: u32| open.file.set_attribute(Attribute::Mode(mode)));
    export!("fchown", |open, user: f64, group: f64| open.file.set_attribute(owner(user, group)));
    export!("futimes", |open, accessed: f64, modified: f64| open
        .file
        .set_attribute(times(accessed, modified)));
    let close = |ctx: Ctx<'js>, fd: i32| descriptors::close(fd).map_err(|errno| throw(&ctx, errno));
    object.set("close", Func::from(close))
}

fn absolute(spelled: &str) -> Outcome<Vec<u8>> {
    paths::absolute(&bytes_of(spelled))
}
