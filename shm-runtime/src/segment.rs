//! Anonymous shared memory that other processes open through `/proc/PID/fd`.

use std::ffi::CString;
use std::fs::{self, File};
use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::ffi::OsStrExt;
use std::ptr::{self, NonNull};

use crate::{Address, Bell, Doorbell};

/// A mapped memfd. It starts zeroed, and only the pages that are touched take memory.
#[derive(Debug)]
pub struct Segment {
    base: NonNull<u8>,
    address: Address,
    /// Only the creator keeps a descriptor, so that a rank needs none per peer.
    file: Option<File>,
}

// SAFETY: a segment only hands out a raw pointer; whoever uses it synchronises the accesses.
unsafe impl Send for Segment {}
// SAFETY: as for `Send`.
unsafe impl Sync for Segment {}

impl Segment {
    /// Makes a segment of `len` bytes.
    pub fn create(len: usize) -> io::Result<Self> {
        check_file_size_limit(len)?;
        let nonce = random_word()?;
        let name = CString::new(memfd_name(nonce))?;
        // SAFETY: `name` is a C string that outlives the call.
        let descriptor = unsafe { libc::memfd_create(name.as_ptr(), libc::MFD_CLOEXEC) };
        if descriptor < 0 {
            return Err(io::Error::last_os_error());
        }
        // SAFETY: the descriptor is new, so nothing else owns it.
        let file = unsafe { File::from_raw_fd(descriptor) };
        file.set_len(len as u64)?;
        let address = Address {
            pid: std::process::id(),
            descriptor: descriptor.cast_unsigned(),
            nonce,
            len: len as u64,
        };
        let mut segment = Self::map(&file, address)?;
        segment.file = Some(file);
        Ok(segment)
    }

    /// Makes `len` bytes that no other process can open, and that take no descriptor.
    pub fn private(len: usize) -> io::Result<Self> {
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
        Self::map_with(flags, -1, Address::from_words([0, 0, len as u64]))
    }

    /// Maps another process's segment. The kernel refuses this across user and PID namespaces,
    /// and when the owner is not dumpable.
    pub fn open(address: &Address) -> io::Result<Self> {
        let path = format!("/proc/{}/fd/{}", address.pid, address.descriptor);
        // Look before opening: to open a stranger's pipe or device could disturb it.
        let expected = format!("/memfd:{}", memfd_name(address.nonce));
        let target = fs::read_link(&path)?;
        if !target
            .as_os_str()
            .as_bytes()
            .starts_with(expected.as_bytes())
        {
            return Err(io::ErrorKind::NotFound.into());
        }
        let file = File::options().read(true).write(true).open(&path)?;
        Self::from_descriptor(file.into(), address)
    }

    /// Maps a segment whose descriptor the owner has passed to this process.
    pub fn from_descriptor(descriptor: OwnedFd, address: &Address) -> io::Result<Self> {
        let file = File::from(descriptor);
        if file.metadata()?.len() != address.len {
            return Err(io::ErrorKind::InvalidData.into());
        }
        Self::map(&file, *address)
    }

    /// Passes the descriptor to the owner of `bell`, if this process has made the segment.
    pub fn offer(&self, doorbell: &Doorbell, bell: Bell) -> io::Result<()> {
        doorbell.offer(bell, self.descriptor().ok_or(io::ErrorKind::NotFound)?)
    }

    fn map(file: &File, address: Address) -> io::Result<Self> {
        Self::map_with(libc::MAP_SHARED, file.as_raw_fd(), address)
    }

    fn map_with(flags: libc::c_int, descriptor: RawFd, address: Address) -> io::Result<Self> {
        // SAFETY: the kernel picks an unused range, so no existing memory is affected.
        let base = unsafe {
            libc::mmap(
                ptr::null_mut(),
                address.len as usize,
                libc::PROT_READ | libc::PROT_WRITE,
                flags,
                descriptor,
                0,
            )
        };
        match NonNull::new(base.cast()) {
            Some(start) if base != libc::MAP_FAILED => Ok(Self {
                base: start,
                address,
                file: None,
            }),
            _ => Err(io::Error::last_os_error()),
        }
    }

    /// The first byte, which is aligned to a page.
    #[inline]
    pub fn as_ptr(&self) -> *mut u8 {
        self.base.as_ptr()
    }

    /// The length in bytes.
    #[expect(clippy::len_without_is_empty, reason = "an empty mapping cannot exist")]
    pub fn len(&self) -> usize {
        self.address.len as usize
    }

    /// What another process needs to open this segment.
    pub fn address(&self) -> Address {
        self.address
    }

    /// Frees the creator's descriptor. Mappings stay, but nobody else can open the segment.
    pub fn close_descriptor(&mut self) {
        self.file = None;
    }

    fn descriptor(&self) -> Option<BorrowedFd<'_>> {
        self.file.as_ref().map(File::as_fd)
    }
}

impl Drop for Segment {
    fn drop(&mut self) {
        // SAFETY: this is the range that `map` made, and pointers into it must not outlive `self`.
        unsafe { libc::munmap(self.as_ptr().cast(), self.len()) };
    }
}

/// The limit applies to a memfd too, and the kernel enforces it with a fatal signal.
fn check_file_size_limit(len: usize) -> io::Result<()> {
    let mut limit = libc::rlimit {
        rlim_cur: libc::RLIM_INFINITY,
        rlim_max: 0,
    };
    // SAFETY: the kernel writes the one structure.
    unsafe { libc::getrlimit(libc::RLIMIT_FSIZE, &mut limit) };
    if len as u64 <= limit.rlim_cur {
        return Ok(());
    }
    Err(io::Error::other(format!(
        "it needs {len} bytes, but files are limited to {}; raise `ulimit -f`",
        limit.rlim_cur
    )))
}

/// The size of the system's pages.
pub fn page_size() -> usize {
    // SAFETY: `sysconf` has no preconditions.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

fn memfd_name(nonce: u64) -> String {
    format!("muster.{nonce:016x}")
}

/// A random number from the kernel, never zero.
pub fn random_word() -> io::Result<u64> {
    let mut word = 0_u64;
    while word == 0 {
        // SAFETY: the kernel writes at most the 8 bytes of `word`.
        if unsafe { libc::getrandom((&raw mut word).cast(), 8, 0) } < 0 {
            let error = io::Error::last_os_error();
            if error.kind() != io::ErrorKind::Interrupted {
                return Err(error);
            }
        }
    }
    Ok(word)
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    #[test]
    fn an_opened_segment_shares_the_creators_bytes() {
        let created = Segment::create(8192).unwrap();
        let opened = Segment::open(&Address::from_bytes(created.address().to_bytes())).unwrap();
        // SAFETY: the offset is inside both mappings, and this thread alone uses them.
        let read = unsafe {
            created.as_ptr().add(5000).write_volatile(42);
            opened.as_ptr().add(5000).read_volatile()
        };
        assert_eq!(read, 42);
    }

    #[test]
    fn another_file_under_the_same_descriptor_is_refused() {
        let created = Segment::create(4096).unwrap();
        let stale = Address {
            nonce: created.address().nonce ^ 1,
            ..created.address()
        };
        let error = Segment::open(&stale).unwrap_err();
        assert_eq!(error.kind(), io::ErrorKind::NotFound);
    }
}
