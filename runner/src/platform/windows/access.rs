//! Folders that only this user can enter.
//!
//! What an elevated process creates belongs to Administrators, not to its user. So the access list names
//! the user, where OWNER RIGHTS would shut them out of those files once they are no longer elevated.

use std::ffi::c_void;
use std::io::{self, ErrorKind};
use std::os::windows::ffi::OsStrExt;
use std::path::Path;
use std::ptr::{null, null_mut};
use std::{fs, slice};

use windows_sys::Win32::Foundation::{HANDLE, LocalFree, WIN32_ERROR};
use windows_sys::Win32::Security::Authorization::{
    ConvertSecurityDescriptorToStringSecurityDescriptorW, ConvertSidToStringSidW,
    ConvertStringSecurityDescriptorToSecurityDescriptorW, GetNamedSecurityInfoW, SDDL_REVISION_1,
    SE_FILE_OBJECT, SetNamedSecurityInfoW,
};
use windows_sys::Win32::Security::{
    DACL_SECURITY_INFORMATION, GetSecurityDescriptorDacl, GetTokenInformation,
    OWNER_SECURITY_INFORMATION, PROTECTED_DACL_SECURITY_INFORMATION, PSID, TOKEN_USER, TokenUser,
};
use windows_sys::core::{BOOL, PWSTR};

const SYSTEM: &str = "S-1-5-18";
const ADMINISTRATORS: &str = "S-1-5-32-544";

/// A handle that always means this process's token, and is never closed.
const OWN_TOKEN: HANDLE = -4isize as HANDLE;

/// Memory that a call to Windows has allocated for its result.
struct Allocated(*mut c_void);

/// A security descriptor.
struct Descriptor(Allocated);

pub(crate) fn private_dir(path: &Path) -> io::Result<()> {
    match fs::create_dir(path) {
        Err(error) if error.kind() != ErrorKind::AlreadyExists => return Err(error),
        _ => {}
    }
    // A link or a junction is no folder to this call.
    if !fs::symlink_metadata(path)?.is_dir() {
        return Err(ErrorKind::NotADirectory.into());
    }
    // In its canonical form, a path may be longer than 260 characters.
    let (path, user) = (wide(fs::canonicalize(path)?), user()?);
    let (owner, found) = Descriptor::of_file(&path).map_err(explain_denial)?;
    // The other two can open anything of the user's whatever we do.
    if ![user.as_str(), ADMINISTRATORS, SYSTEM].contains(&owner.as_str()) {
        return Err(io::Error::new(ErrorKind::PermissionDenied, "it belongs to another user"));
    }
    let wanted = Descriptor::parse(&access_list_for(&user))?;
    // Setting the list visits all that is inside, so it is set only once.
    if found.entries()? != wanted.entries()? {
        wanted.apply_to(&path).map_err(explain_denial)?;
    }
    Ok(())
}

/// Nothing is inherited from above. The user and the system have full access, there and to all inside.
fn access_list_for(user: &str) -> String {
    format!("D:P(A;OICI;FA;;;{user})(A;OICI;FA;;;{SYSTEM})")
}

fn explain_denial(error: io::Error) -> io::Error {
    if error.kind() != ErrorKind::PermissionDenied {
        return error;
    }
    let cause = "access is denied; if you made it as an administrator, take it back with `takeown`";
    io::Error::new(error.kind(), cause)
}

/// The user's identifier, which is the same whether or not the process is elevated.
fn user() -> io::Result<String> {
    // It is aligned for the result, and is longer than any.
    let mut buffer = [0_u64; 32];
    let (start, size, mut used) = (buffer.as_mut_ptr(), size_of_val(&buffer) as u32, 0);
    // SAFETY: the buffer has the size that is given. After the call it begins with a `TOKEN_USER`,
    // which points to an identifier further on in it.
    unsafe {
        succeeded(GetTokenInformation(OWN_TOKEN, TokenUser, start.cast(), size, &mut used))?;
        identifier_as_text((*start.cast::<TOKEN_USER>()).User.Sid)
    }
}

impl Descriptor {
    /// With its owner's identifier. `path` ends in NUL.
    fn of_file(path: &[u16]) -> io::Result<(String, Self)> {
        let parts = OWNER_SECURITY_INFORMATION | DACL_SECURITY_INFORMATION;
        let (mut owner, mut descriptor) = (null_mut(), Allocated(null_mut()));
        // SAFETY: the path ends in NUL. The owner points into the descriptor, which outlives its use.
        unsafe {
            no_error(GetNamedSecurityInfoW(
                path.as_ptr(),
                SE_FILE_OBJECT,
                parts,
                &mut owner,
                null_mut(),
                null_mut(),
                null_mut(),
                &mut descriptor.0,
            ))?;
            if owner.is_null() {
                let cause = "its disk keeps no owners, so nothing there is private";
                return Err(io::Error::new(ErrorKind::Unsupported, cause));
            }
            Ok((identifier_as_text(owner)?, Self(descriptor)))
        }
    }

    /// `text` is in the Security Descriptor Definition Language.
    fn parse(text: &str) -> io::Result<Self> {
        let (text, mut parsed) = (wide(text), Allocated(null_mut()));
        let convert = ConvertStringSecurityDescriptorToSecurityDescriptorW;
        // SAFETY: the text ends in NUL.
        succeeded(unsafe { convert(text.as_ptr(), SDDL_REVISION_1, &mut parsed.0, null_mut()) })?;
        Ok(Self(parsed))
    }

    /// Those of its access list, in that language, without the list's own flags.
    fn entries(&self) -> io::Result<String> {
        let (part, mut text) = (DACL_SECURITY_INFORMATION, null_mut());
        let convert = ConvertSecurityDescriptorToStringSecurityDescriptorW;
        // SAFETY: the descriptor is valid, and the call allocates the text.
        let text = unsafe {
            succeeded(convert(self.0.0, SDDL_REVISION_1, part, &mut text, null_mut()))?;
            take_text(text)
        };
        Ok(text.trim_start_matches(|letter| letter != '(').into())
    }

    /// Gives a file its access list. `path` ends in NUL.
    fn apply_to(&self, path: &[u16]) -> io::Result<()> {
        let parts = DACL_SECURITY_INFORMATION | PROTECTED_DACL_SECURITY_INFORMATION;
        let (mut list, mut is_present, mut is_default) = (null_mut(), 0, 0);
        // SAFETY: the descriptor is valid, and the list points into it. The path ends in NUL.
        unsafe {
            succeeded(GetSecurityDescriptorDacl(
                self.0.0,
                &mut is_present,
                &mut list,
                &mut is_default,
            ))?;
            let (path, same) = (path.as_ptr(), null_mut());
            no_error(SetNamedSecurityInfoW(path, SE_FILE_OBJECT, parts, same, same, list, null()))
        }
    }
}

impl Drop for Allocated {
    fn drop(&mut self) {
        // SAFETY: it is null, or was allocated for `LocalFree` and is ours alone.
        unsafe { LocalFree(self.0) };
    }
}

/// # Safety
///
/// `identifier` must point to a valid one.
unsafe fn identifier_as_text(identifier: PSID) -> io::Result<String> {
    let mut text = null_mut();
    // SAFETY: the call allocates the text.
    unsafe {
        succeeded(ConvertSidToStringSidW(identifier, &mut text))?;
        Ok(take_text(text))
    }
}

/// # Safety
///
/// `text` must end in NUL, and must have been allocated for `LocalFree`.
unsafe fn take_text(text: PWSTR) -> String {
    let _freed = Allocated(text.cast());
    // SAFETY: nothing is read past the NUL.
    unsafe {
        let len = (0..).take_while(|&index| *text.add(index) != 0).count();
        String::from_utf16_lossy(slice::from_raw_parts(text, len))
    }
}

fn wide(text: impl AsRef<std::ffi::OsStr>) -> Vec<u16> {
    text.as_ref().encode_wide().chain([0]).collect()
}

fn succeeded(result: BOOL) -> io::Result<()> {
    if result == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

fn no_error(code: WIN32_ERROR) -> io::Result<()> {
    if code == 0 { Ok(()) } else { Err(io::Error::from_raw_os_error(code.cast_signed())) }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn entries_of(path: &Path) -> String {
        Descriptor::of_file(&wide(path)).unwrap().1.entries().unwrap()
    }

    #[test]
    fn a_list_that_names_the_owner_or_everyone_gives_way_to_one_that_names_the_user() {
        for earlier in ["D:P(A;OICI;FA;;;OW)(A;OICI;FA;;;SY)", "D:P(A;OICI;FA;;;WD)"] {
            let folder = tempfile::tempdir().unwrap();
            Descriptor::parse(earlier).unwrap().apply_to(&wide(folder.path())).unwrap();
            private_dir(folder.path()).unwrap();
            let entries = entries_of(folder.path());
            let own = Descriptor::parse(&format!("D:(A;OICI;FA;;;{})", user().unwrap())).unwrap();
            assert!(entries.contains(&own.entries().unwrap()), "{entries}");
            // Wine lets everyone read it all the same, since it always adds what the folder above allows.
            assert!(!entries.contains(";OW)") && !entries.contains(";FA;;;WD)"), "{entries}");
        }
    }

    #[test]
    fn a_file_is_not_taken_for_a_folder() {
        let file = tempfile::NamedTempFile::new().unwrap();
        assert_eq!(private_dir(file.path()).unwrap_err().kind(), ErrorKind::NotADirectory);
    }

    #[test]
    #[ignore = "`cargo xtask platforms` makes the folder"]
    fn another_users_folder_is_refused() {
        let folder = std::env::var("RUNNER_TEST_FOREIGN_FOLDER").unwrap();
        let refusal = private_dir(folder.as_ref()).unwrap_err();
        assert_eq!(refusal.to_string(), "it belongs to another user");
    }
}
