//! Special memory (MPI-5.0 section 9.2): the other ranks of the node can map it, so that a window
//! over it is as fast as one that the library allocates.

use std::ops::Range;
use std::ptr;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, Once, Weak};

use muster_shm::{Address, Arena, Chunk, Segment};

use crate::{Info, Result, error, lock};

pub(crate) const ALIGNMENT_KEY: &str = "mpi_minimum_memory_alignment";
const SHARING_KEY: &str = "alloc_shm";
const CACHE_LINE: usize = 64;
/// A request for less is not compared with the size of the machine.
const SURELY_AVAILABLE: usize = 16 << 20;

static ARENA: Mutex<Arena> = Mutex::new(Arena::new());

/// Set in a child of `fork`. It shares the arena's memory, but has only a copy of its books.
static IS_INHERITED: AtomicBool = AtomicBool::new(false);

/// Whether this process may hand out the arena's blocks and take them back.
fn owns_arena() -> bool {
    extern "C" fn in_child() {
        IS_INHERITED.store(true, Ordering::Relaxed);
    }
    static REGISTER: Once = Once::new();
    // SAFETY: the handler only stores a flag, and the library is never unloaded.
    REGISTER.call_once(|| unsafe {
        libc::pthread_atfork(None, None, Some(in_child));
    });
    !IS_INHERITED.load(Ordering::Relaxed)
}

/// `MPI_Alloc_mem`. The memory is not initialised.
pub fn allocate(size: usize, info: &Info) -> Result<*mut u8> {
    let alignment = alignment(info)?;
    if info.get_bool(SHARING_KEY) != Some(false)
        && fits_machine(size)
        && owns_arena()
        && let Some(start) = lock(&ARENA).allocate(size, alignment)
    {
        return Ok(ptr::with_exposed_provenance_mut(start));
    }
    allocate_from_heap(size, alignment)
}

/// Like [`allocate`], for memory that no other rank need map.
pub fn allocate_private(size: usize) -> Result<*mut u8> {
    allocate_from_heap(size, CACHE_LINE)
}

fn allocate_from_heap(size: usize, alignment: usize) -> Result<*mut u8> {
    let mut memory = ptr::null_mut();
    // SAFETY: it only writes `memory`, and checks its other arguments.
    if unsafe { libc::posix_memalign(&mut memory, alignment, size.max(1)) } != 0 {
        return Err(error!(NoMem, "cannot allocate {size} bytes"));
    }
    Ok(memory.cast())
}

/// `MPI_Free_mem`.
///
/// # Safety
/// `base` is null, or came from [`allocate`] and is used no more.
pub unsafe fn free(base: *mut u8) -> Result<()> {
    let (mut arena, start) = (lock(&ARENA), base.addr());
    // SAFETY: by this function's contract.
    if owns_arena() && unsafe { arena.free(start) } {
        return Ok(());
    }
    if arena.chunks().any(|chunk| chunk.holds(&(start..start + 1))) {
        if !owns_arena() {
            return Ok(());
        }
        return Err(error!(
            Base,
            "{base:p} has been freed already, or is not an address that MPI_Alloc_mem gave"
        ));
    }
    // SAFETY: what is not the arena's came from the C allocator.
    unsafe { libc::free(base.cast()) };
    Ok(())
}

/// The alignment that `info` asks for, or more.
pub(crate) fn alignment(info: &Info) -> Result<usize> {
    let Some(text) = info.get(ALIGNMENT_KEY) else {
        return Ok(CACHE_LINE);
    };
    let wanted = text.to_str().and_then(|text| text.trim().parse().ok());
    match wanted.filter(|wanted: &usize| wanted.is_power_of_two()) {
        Some(wanted) => Ok(wanted.max(CACHE_LINE)),
        None => Err(error!(
            InfoValue,
            "{ALIGNMENT_KEY} must be a power of two, not {text:?}"
        )),
    }
}

/// The kernel grants shared memory of any size, and kills the process that then uses too much.
pub(crate) fn fits_machine(size: usize) -> bool {
    // SAFETY: the structure is valid when zeroed, and the call writes nothing else.
    size < SURELY_AVAILABLE
        || unsafe {
            let mut machine: libc::sysinfo = std::mem::zeroed();
            libc::sysinfo(&mut machine) != 0
                || size as u64
                    <= (machine.totalram + machine.totalswap) * u64::from(machine.mem_unit)
        }
}

/// The chunk of special memory that holds all of `bytes`.
pub(crate) fn chunk_of(bytes: &Range<usize>) -> Option<Chunk> {
    lock(&ARENA).chunks().find(|chunk| chunk.holds(bytes))
}

/// Shows `action` the chunks of special memory.
pub(crate) fn with_chunks(action: impl FnOnce(&mut dyn Iterator<Item = Chunk>)) {
    action(&mut lock(&ARENA).chunks());
}

/// Maps another process's chunk, once for all the windows that use it.
pub(crate) fn map(address: Address) -> Option<Arc<Segment>> {
    static MAPPED: Mutex<Vec<(Address, Weak<Segment>)>> = Mutex::new(Vec::new());
    let mut mapped = lock(&MAPPED);
    mapped.retain(|(_, segment)| segment.strong_count() > 0);
    let known = mapped.iter().find(|(known, _)| *known == address);
    known
        .and_then(|(_, segment)| segment.upgrade())
        .or_else(|| {
            let segment = Arc::new(Segment::open(&address).ok()?);
            mapped.push((address, Arc::downgrade(&segment)));
            Some(segment)
        })
}
