//! The calls into the C library and the kernel that adoption needs, behind safe functions.

use std::ffi::{CStr, CString, OsString, c_char, c_int, c_void};
use std::io::{self, Write};
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::ffi::OsStringExt;
use std::{mem, ptr};

unsafe extern "C" {
    static mut environ: *const *const c_char;
}

fn environment() -> impl Iterator<Item = &'static CStr> {
    // SAFETY: the list is null, or ends with a null and holds C strings. As with `getenv`, the
    // program must not change it meanwhile.
    let mut next = unsafe { environ };
    std::iter::from_fn(move || {
        // SAFETY: as above; `next` never passes the final null.
        unsafe {
            let entry = next.as_ref().filter(|entry| !entry.is_null())?;
            next = next.add(1);
            Some(CStr::from_ptr(*entry))
        }
    })
}

fn name_and_value(entry: &CStr) -> (&[u8], &[u8]) {
    let mut parts = entry.to_bytes().splitn(2, |&byte| byte == b'=');
    (
        parts.next().unwrap_or_default(),
        parts.next().unwrap_or_default(),
    )
}

/// Looks at names and values without copying any.
pub(super) fn has_variable(matches: impl Fn(&[u8], &[u8]) -> bool) -> bool {
    let mut variables = environment().map(name_and_value);
    variables.any(|(name, value)| matches(name, value))
}

/// `NAME=value` sets, and `NAME` unsets. Unlike `setenv` it frees nothing, so other threads may be reading.
pub(super) fn extend_environment(entries: Vec<OsString>) {
    let entries = entries
        .into_iter()
        .flat_map(|it| CString::new(it.into_vec()));
    let added: Vec<&CStr> = entries
        .map(|it| &*Box::leak(it.into_boxed_c_str()))
        .collect();
    let name = |entry| name_and_value(entry).0;
    let kept = environment().filter(|old| added.iter().all(|new| name(new) != name(old)));
    let set = added.iter().filter(|new| new.to_bytes().contains(&b'='));
    let list = kept.chain(set.copied()).map(CStr::as_ptr);
    let list: Vec<_> = list.chain([ptr::null()]).collect();
    // SAFETY: POSIX lets a program assign to `environ`. The list and its strings last for ever.
    unsafe { environ = list.leak().as_ptr() };
}

/// The path that `execve` was given.
pub(super) fn exec_name() -> Option<&'static CStr> {
    // SAFETY: the entry is null, or a string that the kernel put on the first stack.
    unsafe {
        let name = libc::getauxval(libc::AT_EXECFN) as *const c_char;
        (!name.is_null()).then(|| CStr::from_ptr(name))
    }
}

/// The name that this code was loaded by, unless it is part of the program's own file.
pub(super) fn library_name() -> Option<&'static CStr> {
    // SAFETY: zeros are a valid `Dl_info`, and the loader's names last as long as their objects.
    unsafe {
        let [library, program] = [
            library_name as fn() -> _ as *const c_void,
            libc::getauxval(libc::AT_PHDR) as *const c_void,
        ]
        .map(|address| {
            let mut info: libc::Dl_info = mem::zeroed();
            libc::dladdr(address, &mut info);
            info
        });
        let is_apart = !library.dli_fname.is_null() && library.dli_fbase != program.dli_fbase;
        is_apart.then(|| CStr::from_ptr(library.dli_fname))
    }
}

/// For a constructor: `dlopen` makes a library's symbols global only after that has run.
pub(super) fn is_loaded_with_the_program() -> bool {
    // SAFETY: a null name means the program, which is loaded already. The symbol is not used.
    library_name().is_none()
        || unsafe {
            let program = libc::dlopen(ptr::null(), libc::RTLD_LAZY);
            let is_global = !libc::dlsym(program, c"PMPI_Init".as_ptr()).is_null();
            libc::dlerror();
            is_global
        }
}

/// Writes to a socket, and never raises SIGPIPE.
pub(super) struct Quiet<'a>(pub BorrowedFd<'a>);

impl Write for Quiet<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let (fd, flags) = (self.0.as_raw_fd(), libc::MSG_NOSIGNAL);
        // SAFETY: the pointer and length are those of a live slice.
        let sent = unsafe { libc::send(fd, bytes.as_ptr().cast(), bytes.len(), flags) };
        sent.try_into().map_err(|_| io::Error::last_os_error())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Waits for one byte, and takes the descriptors that come with it.
pub(super) fn receive_with_descriptors(socket: BorrowedFd<'_>) -> io::Result<(u8, Vec<OwnedFd>)> {
    let (mut byte, mut space) = (0_u8, [0_u64; 8]);
    let mut data = libc::iovec {
        iov_base: (&raw mut byte).cast(),
        iov_len: 1,
    };
    // SAFETY: `message` is valid when zeroed, and points to locals that outlive the call. The
    // control message is the kernel's, so its length is true and its descriptors are new here.
    unsafe {
        let mut message: libc::msghdr = mem::zeroed();
        message.msg_iov = &raw mut data;
        message.msg_iovlen = 1;
        message.msg_control = space.as_mut_ptr().cast();
        message.msg_controllen = size_of_val(&space) as _;
        loop {
            match libc::recvmsg(socket.as_raw_fd(), &mut message, libc::MSG_CMSG_CLOEXEC) {
                1 => break,
                -1 if io::Error::last_os_error().kind() == io::ErrorKind::Interrupted => {}
                _ => return Err(io::Error::other("it ended without an answer")),
            }
        }
        let control = libc::CMSG_FIRSTHDR(&message);
        let rights = control
            .as_ref()
            .filter(|it| it.cmsg_type == libc::SCM_RIGHTS);
        let bytes = rights.map_or(0, |it| it.cmsg_len - libc::CMSG_LEN(0) as usize);
        let take = |index| {
            let place = libc::CMSG_DATA(control).cast::<RawFd>().add(index);
            OwnedFd::from_raw_fd(place.read_unaligned())
        };
        Ok((byte, (0..bytes / size_of::<RawFd>()).map(take).collect()))
    }
}

/// Makes a standard stream lead to `pipe`.
pub(super) fn replace(stream: RawFd, pipe: BorrowedFd<'_>) -> io::Result<()> {
    // SAFETY: the number stays open, and its users rely on nothing else.
    match unsafe { libc::dup2(pipe.as_raw_fd(), stream) } {
        -1 => Err(io::Error::last_os_error()),
        _ => Ok(()),
    }
}

fn set_mask(mask: &libc::sigset_t) -> libc::sigset_t {
    // SAFETY: zeros are a valid set, and the call touches only the two.
    unsafe {
        let mut before = mem::zeroed();
        libc::pthread_sigmask(libc::SIG_SETMASK, mask, &mut before);
        before
    }
}

fn signal_set(fill: unsafe extern "C" fn(*mut libc::sigset_t) -> c_int) -> libc::sigset_t {
    // SAFETY: zeros are a valid set, and both fillers touch only that.
    unsafe {
        let mut set = mem::zeroed();
        fill(&mut set);
        set
    }
}

pub(super) fn with_signals_blocked<R>(action: impl FnOnce() -> R) -> R {
    let before = set_mask(&signal_set(libc::sigfillset));
    let result = action();
    set_mask(&before);
    result
}

pub(super) fn unblock_signals() {
    set_mask(&signal_set(libc::sigemptyset));
}

/// Exit handlers are skipped, because they may call MPI.
pub(super) fn flush_and_exit(status: c_int) -> ! {
    // SAFETY: a null stream means all streams, and `_exit` has no preconditions.
    unsafe {
        libc::fflush(ptr::null_mut());
        libc::_exit(status)
    }
}
