//! One reliable-datagram endpoint with its queue and its buffers, behind a safe interface.
//!
//! Every message passes through a buffer of the endpoint, which is registered once: some
//! providers need that, and all allow it. A [`Buffer`] is the right to touch one: posting gives it
//! up, and a completion gives it back.

use std::alloc::{Layout, alloc_zeroed, dealloc};
use std::ffi::{c_int, c_void};
use std::io;
use std::mem::zeroed;
use std::os::fd::BorrowedFd;
use std::ptr::{NonNull, null_mut};

use super::abi::*;
use super::envelope::MAX_MESSAGE_BYTES;
use super::library::{Library, Offer};

const RECEIVE_BUFFERS: usize = 64;
const COMPLETIONS_PER_READ: usize = 16;

/// Room for the name of an endpoint, aligned for any kind of address.
type Name = [u64; 16];

#[repr(C)]
struct Slot {
    /// The provider's scratch space. It comes first, so a completion's context is the slot.
    context: fi_context2,
    index: usize,
    registration: *mut c_void,
    /// The label of the send, unless it is a receive.
    label: Option<u32>,
    bytes: [u8; MAX_MESSAGE_BYTES],
}

/// A buffer that the provider does not have.
pub(super) struct Buffer(usize);

/// A peer's entry in the address vector.
#[derive(Clone, Copy)]
pub(super) struct Destination(u64);

pub(super) enum Completion {
    /// The send with this label has reached its peer, or has failed.
    Sent(u32, io::Result<()>),
    /// So many bytes have come. The buffer must go back through [`Endpoint::receive_into`].
    Received(Buffer, usize),
}

/// Whether a thread that sleeps on [`Endpoint::descriptor`] would be woken.
pub(super) enum Rest {
    Safe,
    HasWork,
    Unknown,
}

pub(super) struct Endpoint {
    library: Library,
    /// All that has been opened, oldest first.
    objects: Vec<*mut fid>,
    fabric: *mut fid_fabric,
    domain: *mut fid_domain,
    addresses: *mut fid_av,
    queue: *mut fid_cq,
    endpoint: *mut fid_ep,
    mr_mode: c_int,
    descriptor: Option<c_int>,
    slots: Vec<NonNull<Slot>>,
    /// For sending.
    free: Vec<Buffer>,
    /// For receiving, and not taken by the provider yet.
    unposted: Vec<Buffer>,
}

// SAFETY: with `FI_THREAD_DOMAIN` any one thread at a time may call, which `&mut self` ensures.
unsafe impl Send for Endpoint {}

/// Calls a function in one of an object's tables, with the object as its first argument.
macro_rules! call {
    ($object:expr, $table:ident.$function:ident($($argument:expr),*)) => {
        ((*(*$object).$table).$function)($object.cast(), $($argument),*)
    };
}

impl Endpoint {
    pub fn open(library: Library, offer: &Offer<'_>) -> io::Result<Self> {
        let mut this = Self {
            library,
            objects: Vec::new(),
            fabric: null_mut(),
            domain: null_mut(),
            addresses: null_mut(),
            queue: null_mut(),
            endpoint: null_mut(),
            mr_mode: 0,
            descriptor: None,
            slots: Vec::new(),
            free: Vec::new(),
            unposted: Vec::new(),
        };
        let (info, none) = (offer.info, null_mut());
        // SAFETY: the offer is whole, each object is used only once it has opened, each begins
        // with a `fid`, and zeroed attributes ask for the defaults.
        unsafe {
            this.mr_mode = (*(*info).domain_attr).mr_mode;
            let fabric = this.adopt("fi_fabric", |new| {
                (library.fabric)((*info).fabric_attr, new, none)
            })?;
            let domain = this.adopt("fi_domain", |new| {
                call!(fabric, ops.domain(info, new, none))
            })?;
            (this.fabric, this.domain) = (fabric, domain);
            let mut table = fi_av_attr {
                r#type: (*(*info).domain_attr).av_type,
                ..zeroed()
            };
            this.addresses = this.adopt("fi_av_open", |new| {
                call!(domain, ops.av_open(&mut table, new, none))
            })?;
            let mut open_queue = |wait_obj| {
                let mut queue = fi_cq_attr {
                    format: FI_CQ_FORMAT_MSG,
                    wait_obj,
                    ..zeroed()
                };
                this.adopt("fi_cq_open", |new| {
                    call!(domain, ops.cq_open(&mut queue, new, none))
                })
            };
            let waitable = open_queue(FI_WAIT_FD).ok();
            this.queue = waitable.map_or_else(|| open_queue(FI_WAIT_NONE), Ok)?;
            this.endpoint = this.adopt("fi_endpoint", |new| {
                call!(domain, ops.endpoint(info, new, none))
            })?;
            let endpoint = this.endpoint.cast::<fid>();
            library.check(
                "fi_ep_bind",
                call!(endpoint, ops.bind(this.addresses.cast(), 0)),
            )?;
            library.check(
                "fi_ep_bind",
                call!(endpoint, ops.bind(this.queue.cast(), FI_SEND | FI_RECV)),
            )?;
            library.check("fi_enable", call!(endpoint, ops.control(FI_ENABLE, none)))?;
            if let Some(queue) = waitable {
                let mut descriptor: c_int = -1;
                let result = call!(
                    queue.cast::<fid>(),
                    ops.control(FI_GETWAIT, (&raw mut descriptor).cast())
                );
                this.descriptor = (result == 0 && descriptor >= 0).then_some(descriptor);
            }
        }
        for _ in 0..RECEIVE_BUFFERS {
            let buffer = this.allocate()?;
            this.receive_into(buffer)?;
        }
        Ok(this)
    }

    /// Keeps the object that `open` stores, to close it in the end.
    fn adopt<T>(
        &mut self,
        call: &str,
        open: impl FnOnce(*mut *mut T) -> c_int,
    ) -> io::Result<*mut T> {
        let mut object = null_mut();
        self.library.check(call, open(&mut object))?;
        self.objects.push(object.cast());
        Ok(object)
    }

    fn allocate(&mut self) -> io::Result<Buffer> {
        // SAFETY: a slot is not empty.
        let slot = unsafe { alloc_zeroed(Layout::new::<Slot>()) }.cast::<Slot>();
        let (index, domain) = (self.slots.len(), self.domain);
        self.slots
            .push(NonNull::new(slot).ok_or(io::ErrorKind::OutOfMemory)?);
        // SAFETY: the slot is new, and outlives its registration, which allows no remote access.
        unsafe {
            (*slot).index = index;
            let (bytes, access) = ((&raw mut (*slot).bytes).cast(), FI_SEND | FI_RECV);
            let region = self.adopt("fi_mr_reg (see `ulimit -l`)", |new| {
                call!(
                    domain,
                    mr.reg(
                        bytes,
                        MAX_MESSAGE_BYTES,
                        access,
                        0,
                        index as u64,
                        0,
                        new,
                        null_mut()
                    )
                )
            })?;
            if self.mr_mode & FI_MR_ENDPOINT != 0 {
                let (library, region) = (self.library, region.cast::<fid>());
                library.check(
                    "fi_mr_bind",
                    call!(region, ops.bind(self.endpoint.cast(), 0)),
                )?;
                library.check(
                    "fi_mr_enable",
                    call!(region, ops.control(FI_ENABLE, null_mut())),
                )?;
            }
            (*slot).registration = (*region).mem_desc;
        }
        Ok(Buffer(index))
    }

    /// What peers give to [`Endpoint::insert`].
    pub fn name(&mut self) -> io::Result<Vec<u8>> {
        let (mut name, mut length) = ([0; size_of::<Name>()], size_of::<Name>() - 1);
        // SAFETY: the call writes at most `length` bytes.
        let result = unsafe {
            call!(
                self.endpoint,
                cm.getname(name.as_mut_ptr().cast(), &mut length)
            )
        };
        self.library.check("fi_getname", result)?;
        Ok(name[..length].to_vec())
    }

    pub fn insert(&mut self, name: &[u8]) -> io::Result<Destination> {
        if name.len() >= size_of::<Name>() {
            return Err(io::Error::other("its libfabric address is too long"));
        }
        let (mut padded, mut entry) = (Name::default(), FI_ADDR_UNSPEC);
        let place = padded.as_mut_ptr().cast::<u8>();
        // SAFETY: the name fits with a zero after it, and the provider reads no more than the
        // length of its own name, which fitted too.
        let count = unsafe {
            place.copy_from_nonoverlapping(name.as_ptr(), name.len());
            call!(
                self.addresses,
                ops.insert(place.cast(), 1, &mut entry, 0, null_mut())
            )
        };
        self.library.check("fi_av_insert", count)?;
        (count == 1)
            .then_some(Destination(entry))
            .ok_or_else(|| io::Error::other("libfabric refuses its address"))
    }

    /// How many buffers hold messages that are on their way out.
    pub fn buffers_in_use(&self) -> usize {
        self.slots.len() - RECEIVE_BUFFERS - self.free.len()
    }

    pub fn take_buffer(&mut self) -> io::Result<Buffer> {
        self.free.pop().map_or_else(|| self.allocate(), Ok)
    }

    pub fn release(&mut self, buffer: Buffer) {
        self.free.push(buffer);
    }

    pub fn bytes<'a>(&'a mut self, buffer: &'a Buffer) -> &'a mut [u8] {
        // SAFETY: while its `Buffer` exists the provider leaves a slot alone.
        unsafe { &mut (*self.slots[buffer.0].as_ptr()).bytes }
    }

    /// Gives a buffer to the provider, with a label to send and without one to receive. It comes
    /// back at once if the provider cannot take it now.
    fn post(
        &mut self,
        buffer: Buffer,
        length: usize,
        peer: u64,
        label: Option<u32>,
    ) -> io::Result<Option<Buffer>> {
        assert!(length <= MAX_MESSAGE_BYTES);
        let slot = self.slots[buffer.0].as_ptr();
        // SAFETY: the slot stays where it is until the endpoint has closed, and without its
        // `Buffer` nothing else touches it.
        let (call, result) = unsafe {
            (*slot).label = label;
            let table = &*(*self.endpoint).msg;
            let (call, post) = match label {
                Some(_) => ("fi_send", table.send),
                None => ("fi_recv", table.recv),
            };
            let bytes = (&raw mut (*slot).bytes).cast();
            (
                call,
                post(
                    self.endpoint,
                    bytes,
                    length,
                    (*slot).registration,
                    peer,
                    slot.cast(),
                ),
            )
        };
        match -result {
            0 => Ok(None),
            FI_EAGAIN => Ok(Some(buffer)),
            code => {
                self.free.extend(label.map(|_| buffer));
                Err(self.library.error(call, code))
            }
        }
    }

    /// Sends the first `length` bytes, or returns the buffer for another try.
    pub fn send(
        &mut self,
        buffer: Buffer,
        length: usize,
        to: Destination,
        label: u32,
    ) -> io::Result<Option<Buffer>> {
        self.post(buffer, length, to.0, Some(label))
    }

    pub fn receive_into(&mut self, buffer: Buffer) -> io::Result<()> {
        let refused = self.post(buffer, MAX_MESSAGE_BYTES, FI_ADDR_UNSPEC, None)?;
        self.unposted.extend(refused);
        Ok(())
    }

    /// Lets the provider work, and appends some of what it has finished.
    pub fn poll(&mut self, completions: &mut Vec<Completion>) -> io::Result<()> {
        if let Some(buffer) = self.unposted.pop() {
            self.receive_into(buffer)?;
        }
        // SAFETY: zeroes are valid entries, and the provider writes no more than it is asked for.
        // An entry's context is null, or a slot that the provider has done with.
        unsafe {
            let mut entries: [fi_cq_msg_entry; COMPLETIONS_PER_READ] = zeroed();
            match call!(self.queue, ops.read(entries.as_mut_ptr(), entries.len())) {
                count @ 0.. => {
                    for entry in &entries[..count as usize] {
                        completions.extend(self.complete(entry.op_context.cast(), Ok(entry.len)));
                    }
                }
                code if code == -FI_EAGAIN => {}
                code if code == -FI_EAVAIL => {
                    // The second is room for the fields that newer versions have added.
                    let mut failures: [fi_cq_err_entry; 2] = zeroed();
                    if call!(self.queue, ops.readerr(failures.as_mut_ptr(), 0)) > 0 {
                        let error = self.library.error("transfer", failures[0].err as isize);
                        completions
                            .extend(self.complete(failures[0].op_context.cast(), Err(error)));
                    }
                }
                code => return Err(self.library.error("fi_cq_read", code)),
            }
        }
        Ok(())
    }

    /// # Safety
    /// `slot` is null, or has just come back from the provider.
    unsafe fn complete(
        &mut self,
        slot: *const Slot,
        length: io::Result<usize>,
    ) -> Option<Completion> {
        // SAFETY: see above.
        let slot = unsafe { slot.as_ref() }?;
        let buffer = Buffer(slot.index);
        Some(match slot.label {
            Some(label) => {
                self.release(buffer);
                Completion::Sent(label, length.map(drop))
            }
            // A failed receive has no known sender. If that is a peer, it hears of the failure.
            None => Completion::Received(buffer, length.unwrap_or(0).min(MAX_MESSAGE_BYTES)),
        })
    }

    pub fn descriptor(&self) -> Option<BorrowedFd<'_>> {
        // SAFETY: it is open as long as the queue.
        self.descriptor
            .map(|raw| unsafe { BorrowedFd::borrow_raw(raw) })
    }

    pub fn prepare_to_sleep(&mut self) -> Rest {
        if self.descriptor.is_none() || !self.unposted.is_empty() {
            return Rest::Unknown;
        }
        let mut queue = self.queue.cast();
        // SAFETY: the queue belongs to the fabric, and has a wait object.
        let result = unsafe {
            (*(*self.fabric).ops)
                .trywait
                .map(|call| call(self.fabric, &mut queue, 1))
        };
        match result.map(|code| -code as isize) {
            Some(0) => Rest::Safe,
            Some(FI_EAGAIN) => Rest::HasWork,
            _ => Rest::Unknown,
        }
    }
}

impl Drop for Endpoint {
    fn drop(&mut self) {
        // SAFETY: each object is closed before those that it was made from. The slots are freed
        // only once nothing is left that could write to them.
        unsafe {
            if self
                .objects
                .iter()
                .rev()
                .all(|&object| call!(object, ops.close()) == 0)
            {
                for slot in &self.slots {
                    dealloc(slot.as_ptr().cast(), Layout::new::<Slot>());
                }
            }
        }
    }
}
