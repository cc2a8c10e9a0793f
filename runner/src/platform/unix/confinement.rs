//! Has Linux hold a child to a few folders, by Landlock, and to one listener, by a network of its own.
//!
//! All that runs between `fork` and `exec` only makes system calls, since another thread may have
//! held the allocator's lock.

#![expect(unsafe_code, reason = "the child must confine itself before it runs the program")]

use std::ffi::CStr;
use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::net::{Ipv4Addr, SocketAddrV4, TcpListener};
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};

use landlock::{
    ABI, Access, AccessFs, Ruleset, RulesetAttr, RulesetCreatedAttr, Scope, path_beneath_rules,
};
use rustix::fs::{Mode, OFlags};
use rustix::net::{
    AddressFamily, RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, SocketFlags, SocketType,
};

use super::children::{is_root, listen_on_loopback};
use crate::platform::{Confinement, Reachable};

/// The newest whose rules have been thought through. An older kernel enforces what it can.
const LANDLOCK: ABI = ABI::V6;

/// Any will do, since nothing else is in that network.
const PORT: u16 = 1080;

/// Confines it as far as the system allows.
pub(super) fn start_confined(
    command: &impl Fn(u16) -> Command,
    reachable: &Reachable,
    spawn: impl Fn(Command) -> io::Result<Child>,
) -> io::Result<(Child, TcpListener, Confinement)> {
    let (ours, theirs) = UnixStream::pair()?;
    let mut confined = command(PORT);
    give_own_network(&mut confined, theirs);
    let files = restrict_files(&mut confined, reachable)?;
    if let Ok(child) = spawn(confined) {
        return Ok((child, receive_listener(&ours)?, Confinement { files, network: true }));
    }

    // Without user namespaces, Chromium's own sandbox needs a setuid helper, which Landlock would
    // disarm. That sandbox is worth more than ours, but root has none.
    let (listener, port) = listen_on_loopback()?;
    let mut plain = command(port);
    let files = is_root() && restrict_files(&mut plain, reachable)?;
    Ok((spawn(plain)?, listener, Confinement { files, network: false }))
}

/// Returns whether the kernel has Landlock.
fn restrict_files(command: &mut Command, reachable: &Reachable) -> io::Result<bool> {
    let Some(rules) = rules_for(reachable).map_err(io::Error::other)? else { return Ok(false) };
    let restrict = move || {
        // SAFETY: these take only numbers, and `rules` is open.
        unsafe {
            checked(libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0).into())?;
            checked(libc::syscall(libc::SYS_landlock_restrict_self, rules.as_raw_fd(), 0))
        }
    };
    // SAFETY: the closure only makes system calls.
    unsafe { command.pre_exec(restrict) };
    Ok(true)
}

fn rules_for(reachable: &Reachable) -> Result<Option<OwnedFd>, landlock::RulesetError> {
    let all = AccessFs::from_all(LANDLOCK);
    let running = AccessFs::from_read(LANDLOCK);
    let rules = Ruleset::default()
        .handle_access(all)?
        .scope(Scope::from_all(LANDLOCK))?
        .create()?
        .add_rules(path_beneath_rules(&reachable.runs, running))?
        .add_rules(path_beneath_rules(&reachable.reads, running & !AccessFs::Execute))?
        .add_rules(path_beneath_rules(&reachable.writes, all & !AccessFs::Execute))?;
    Ok(rules.into())
}

/// The child sends the one listener of that network back on `parent`.
fn give_own_network(command: &mut Command, parent: UnixStream) {
    let same = |id: u32| format!("{id} {id} 1");
    let user = same(rustix::process::geteuid().as_raw());
    let group = same(rustix::process::getegid().as_raw());
    let enter = move || {
        // SAFETY: it takes only a number, and the child has one thread.
        checked(unsafe { libc::unshare(libc::CLONE_NEWUSER | libc::CLONE_NEWNET) }.into())?;
        write(c"/proc/self/setgroups", "deny")?;
        write(c"/proc/self/uid_map", &user)?;
        write(c"/proc/self/gid_map", &group)?;
        let (family, kind) = (AddressFamily::INET, SocketType::STREAM);
        let listener = rustix::net::socket_with(family, kind, SocketFlags::CLOEXEC, None)?;
        raise_loopback(&listener)?;
        rustix::net::bind(&listener, &SocketAddrV4::new(Ipv4Addr::LOCALHOST, PORT))?;
        rustix::net::listen(&listener, 128)?;
        send_listener(&parent, &listener)
    };
    // SAFETY: the closure only makes system calls.
    unsafe { command.pre_exec(enter) };
}

fn write(path: &CStr, text: &str) -> io::Result<()> {
    let file = rustix::fs::open(path, OFlags::WRONLY | OFlags::CLOEXEC, Mode::empty())?;
    Ok(rustix::io::write(file, text.as_bytes()).map(drop)?)
}

fn raise_loopback(socket: &OwnedFd) -> io::Result<()> {
    // SAFETY: all zeros is a valid request.
    let mut request: libc::ifreq = unsafe { std::mem::zeroed() };
    request.ifr_name[..2].copy_from_slice(&b"lo".map(|byte| byte as libc::c_char));
    request.ifr_ifru.ifru_flags = libc::IFF_UP as libc::c_short;
    // SAFETY: the call reads one request.
    checked(unsafe { libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &request) }.into())
}

fn send_listener(parent: &UnixStream, listener: &OwnedFd) -> io::Result<()> {
    let listeners = [listener.as_fd()];
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut control = SendAncillaryBuffer::new(&mut space);
    control.push(SendAncillaryMessage::ScmRights(&listeners));
    rustix::net::sendmsg(parent, &[IoSlice::new(&[0])], &mut control, SendFlags::empty())?;
    Ok(())
}

fn receive_listener(child: &UnixStream) -> io::Result<TcpListener> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut control = RecvAncillaryBuffer::new(&mut space);
    let flags = RecvFlags::CMSG_CLOEXEC | RecvFlags::DONTWAIT;
    rustix::net::recvmsg(child, &mut [IoSliceMut::new(&mut [0])], &mut control, flags)?;
    let listener = control.drain().find_map(|message| match message {
        RecvAncillaryMessage::ScmRights(mut all) => all.next(),
        _ => None,
    });
    listener.map(TcpListener::from).ok_or_else(|| io::Error::other("it sent no listener"))
}

fn checked(result: libc::c_long) -> io::Result<()> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}
