//! The objects of one kind, by handle.
//!
//! A look-up takes no lock: slots never move, and one word of each says which handle it holds and
//! how many use it. The table itself is one user, and each call that has pinned the slot another.
//! The last to leave drops the object, with no lock held, since that may run a program's callback.

use std::cell::UnsafeCell;
use std::collections::BTreeMap;
use std::mem::{ManuallyDrop, MaybeUninit};
use std::ptr;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU64};
use std::sync::{Mutex, MutexGuard, PoisonError};

use muster::Result;

use super::{Handle, INDEX_BITS, Kind, Objects};

/// Chunk `n` has `FIRST_CHUNK << n` slots.
const FIRST_CHUNK: usize = 16;
const CHUNKS: usize = (INDEX_BITS - FIRST_CHUNK.ilog2() + 1) as usize;

/// How many handles after the null handle can be defined.
const RESERVED: usize = 2;

/// Set in a slot's state once its handle is freed, so that the handle matches no more.
const FREED: u64 = 1 << 63;

pub struct Table<K: Objects> {
    reserved: [Slot<K>; RESERVED],
    chunks: [AtomicPtr<Slot<K>>; CHUNKS],
    book: Mutex<Book<K>>,
}

struct Slot<K: Objects> {
    /// The handle in the high half and the number of users in the low one. 0 before first use.
    state: AtomicU64,
    /// Initialised while there are users, and written only while there are none.
    object: UnsafeCell<MaybeUninit<K::Object>>,
}

// SAFETY: the object is `Send + Sync`, and `state` orders its writing before any reading.
unsafe impl<K: Objects> Sync for Slot<K> {}

/// What only creating and freeing need.
struct Book<K> {
    /// By index, how often the program has yet to free the handle.
    references: Vec<usize>,
    /// The references that belong to running callbacks instead.
    loans: Vec<Handle<K>>,
    /// The next handle of each empty slot.
    vacant: Vec<Handle<K>>,
    by_identity: BTreeMap<usize, Handle<K>>,
}

#[inline]
pub(super) fn reserved_index<K: Kind>(handle: Handle<K>) -> Option<usize> {
    let index = handle.bits().wrapping_sub(K::NULL + 1);
    (index < RESERVED).then_some(index)
}

/// The chunk of an index, and its place there.
#[inline]
fn locate(index: usize) -> (usize, usize) {
    let shifted = index + FIRST_CHUNK;
    let order = shifted.ilog2();
    (
        (order - FIRST_CHUNK.ilog2()) as usize,
        shifted - (1 << order),
    )
}

impl<K: Objects> Table<K> {
    pub const fn new() -> Self {
        Self {
            reserved: [const { Slot::new() }; RESERVED],
            chunks: [const { AtomicPtr::new(ptr::null_mut()) }; CHUNKS],
            book: Mutex::new(Book {
                references: Vec::new(),
                loans: Vec::new(),
                vacant: Vec::new(),
                by_identity: BTreeMap::new(),
            }),
        }
    }

    fn book(&self) -> MutexGuard<'_, Book<K>> {
        self.book.lock().unwrap_or_else(PoisonError::into_inner)
    }

    #[inline(always)]
    fn slot(&'static self, handle: Handle<K>) -> Option<&'static Slot<K>> {
        if !handle.is_dynamic() {
            return None;
        }
        let (chunk, place) = locate(handle.index());
        let slots = self.chunks[chunk].load(Acquire);
        // SAFETY: a published chunk is never freed, and `locate` gives a place within it.
        (!slots.is_null()).then(|| unsafe { &*slots.add(place) })
    }

    /// A defined object is never dropped, so its users need not be counted.
    #[inline(always)]
    pub(super) fn defined(&'static self, handle: Handle<K>) -> Option<&'static K::Object> {
        let slot = &self.reserved[reserved_index(handle)?];
        // SAFETY: the slot has been filled, which happens once.
        (slot.holds(handle)).then(|| unsafe { (*slot.object.get()).assume_init_ref() })
    }

    /// # Safety
    /// This thread does not free the handle while it uses the result.
    #[inline(always)]
    pub(super) unsafe fn unshared(&'static self, handle: Handle<K>) -> Option<&'static K::Object> {
        let slot = self.slot(handle).filter(|_| !is_shared::<K>())?;
        // SAFETY: the table is a user of the slot, and no other thread can end that.
        (slot.holds(handle)).then(|| unsafe { (*slot.object.get()).assume_init_ref() })
    }

    #[inline(always)]
    pub(super) fn pin(&'static self, handle: Handle<K>) -> Option<Pinned<K>> {
        let slot = self.slot(handle)?;
        let join = |state: u64| (state >> 32 == handle.bits() as u64).then(|| state + 1);
        if is_shared::<K>() {
            slot.state.fetch_update(Acquire, Relaxed, join).ok()?;
        } else {
            slot.state.store(join(slot.state.load(Acquire))?, Relaxed);
        }
        Some(Pinned(slot))
    }

    pub(super) fn insert(&'static self, object: K::Object) -> Result<Handle<K>> {
        self.enter(object, false)
    }

    /// Like [`Table::insert`], for a reference that is not the program's.
    pub(super) fn borrow(&'static self, object: K::Object) -> Result<Handle<K>> {
        self.enter(object, true)
    }

    fn enter(&'static self, object: K::Object, is_loan: bool) -> Result<Handle<K>> {
        let identity = K::identity(&object);
        let mut book = self.book();
        if let Some(&handle) = identity.and_then(|identity| book.by_identity.get(&identity)) {
            if handle.is_dynamic() {
                book.references[handle.index()] += 1;
                book.loans.extend(is_loan.then_some(handle));
            }
            return Ok(handle);
        }
        let kept = K::take_kept(&object).map(|vacancy| ManuallyDrop::new(vacancy).0);
        let handle = match kept.or_else(|| book.vacant.pop()) {
            Some(handle) => handle,
            None => self.grow(&mut book)?,
        };
        book.references[handle.index()] = 1;
        book.loans.extend(is_loan.then_some(handle));
        let slot = self.slot(handle).expect("the table has grown to this slot");
        slot.fill(&mut book, handle, object);
        Ok(handle)
    }

    fn grow(&self, book: &mut Book<K>) -> Result<Handle<K>> {
        let handle = Handle::first_at(book.references.len())?;
        if let (chunk, 0) = locate(handle.index()) {
            let slots: Vec<_> = (0..FIRST_CHUNK << chunk).map(|_| Slot::new()).collect();
            self.chunks[chunk].store(slots.leak().as_mut_ptr(), Release);
        }
        book.references.push(0);
        Ok(handle)
    }

    pub(super) fn define(&'static self, handle: Handle<K>, object: K::Object) {
        let mut book = self.book();
        let slot = &self.reserved[reserved_index(handle).expect("a handle that can be defined")];
        assert_eq!(slot.state.load(Relaxed), 0, "a handle is defined once");
        slot.fill(&mut book, handle, object);
    }

    pub(super) fn undefine(&'static self, handle: Handle<K>) {
        self.book().by_identity.retain(|_, known| *known != handle);
        if let Some(index) = reserved_index(handle) {
            self.reserved[index].state.fetch_or(FREED, Relaxed);
        }
    }

    pub(super) fn find(&self, identity: usize) -> Option<Handle<K>> {
        self.book().by_identity.get(&identity).copied()
    }

    pub(super) fn references(&'static self, handle: Handle<K>) -> usize {
        self.pin(handle).map_or(0, |_pinned| {
            let book = self.book();
            let loans = book.loans.iter().filter(|loan| **loan == handle).count();
            book.references[handle.index()].saturating_sub(loans)
        })
    }

    /// Drops one of the program's references. Returns whether the handle was valid.
    pub(super) fn remove(&'static self, handle: Handle<K>) -> bool {
        self.release(self.book(), handle)
    }

    pub(super) fn give_back(&'static self, handle: Handle<K>) {
        let mut book = self.book();
        if let Some(place) = book.loans.iter().position(|loan| *loan == handle) {
            book.loans.swap_remove(place);
            self.release(book, handle);
        }
    }

    fn release(&'static self, mut book: MutexGuard<'_, Book<K>>, handle: Handle<K>) -> bool {
        let Some(slot) = self.slot(handle).filter(|slot| slot.holds(handle)) else {
            return false;
        };
        book.references[handle.index()] -= 1;
        if book.references[handle.index()] > 0 {
            return true;
        }
        slot.state.fetch_or(FREED, Relaxed);
        let own_use = Pinned(slot);
        if let Some(identity) = K::identity(own_use.object()) {
            book.by_identity.remove(&identity);
        }
        drop(book);
        drop(own_use);
        true
    }
}

impl<K: Objects> Slot<K> {
    const fn new() -> Self {
        Self {
            state: AtomicU64::new(0),
            object: UnsafeCell::new(MaybeUninit::uninit()),
        }
    }

    #[inline(always)]
    fn holds(&self, handle: Handle<K>) -> bool {
        self.state.load(Acquire) >> 32 == handle.bits() as u64
    }

    /// Fills a slot that is new, or has been vacated.
    fn fill(&self, book: &mut Book<K>, handle: Handle<K>, object: K::Object) {
        if let Some(identity) = K::identity(&object) {
            book.by_identity.insert(identity, handle);
        }
        // SAFETY: the slot has no users and can gain none, and the book keeps other writers out.
        unsafe { (*self.object.get()).write(object) };
        self.state.store((handle.bits() as u64) << 32 | 1, Release);
    }
}

static THREADS_ALLOWED: AtomicBool = AtomicBool::new(false);

/// From now on, several threads may use one object of any kind at once.
pub fn allow_threads() {
    THREADS_ALLOWED.store(true, Relaxed);
}

#[inline(always)]
pub(super) fn threads_allowed() -> bool {
    THREADS_ALLOWED.load(Relaxed)
}

#[inline(always)]
fn is_shared<K: Objects>() -> bool {
    K::ALWAYS_THREAD_SAFE || threads_allowed()
}

/// The empty slot of a handle that has ended. Other objects can have it once this is dropped.
pub struct Vacancy<K: Objects>(Handle<K>);

impl<K: Objects> Drop for Vacancy<K> {
    fn drop(&mut self) {
        K::table().book().vacant.push(self.0.successor());
    }
}

/// One use of a slot.
pub(super) struct Pinned<K: Objects>(&'static Slot<K>);

impl<K: Objects> Pinned<K> {
    #[inline(always)]
    pub(super) fn object(&self) -> &K::Object {
        // SAFETY: this is a user, so the object is initialised and nobody writes it.
        unsafe { (*self.0.object.get()).assume_init_ref() }
    }

    /// # Safety
    /// The caller was the slot's last user.
    #[cold]
    #[inline(never)]
    unsafe fn vacate(slot: &Slot<K>) {
        let handle = Handle::<K>::from_bits(((slot.state.load(Relaxed) & !FREED) >> 32) as usize);
        // SAFETY: the object is still initialised, and the slot is not yet on the vacant list.
        let object = unsafe { (*slot.object.get()).assume_init_read() };
        K::keep(&object, Vacancy(handle));
        drop(object);
    }
}

impl<K: Objects> Drop for Pinned<K> {
    #[inline(always)]
    fn drop(&mut self) {
        let state = &self.0.state;
        let left = if is_shared::<K>() {
            state.fetch_sub(1, AcqRel) - 1
        } else {
            let left = state.load(Relaxed) - 1;
            state.store(left, Relaxed);
            left
        };
        if left as u32 == 0 {
            // SAFETY: no user is left, the table included, so the handle is freed and none can come.
            unsafe { Self::vacate(self.0) };
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::c::kind::Message;

    impl Objects for Message {
        type Object = Arc<usize>;

        fn table() -> &'static Table<Self> {
            static TABLE: Table<Message> = Table::new();
            &TABLE
        }

        fn identity(object: &Arc<usize>) -> Option<usize> {
            Some(Arc::as_ptr(object).addr())
        }
    }

    #[test]
    fn an_object_outlives_its_handle_while_a_call_holds_it() {
        let object = Arc::new(7);
        let handle = Handle::<Message>::create(object.clone()).unwrap();
        let held = handle.get().unwrap();
        handle.free().unwrap();
        assert!(handle.get().is_err());
        assert_eq!((**held, Arc::strong_count(&object)), (7, 2));
        drop(held);
        assert_eq!(Arc::strong_count(&object), 1);
    }

    #[test]
    fn a_callback_keeps_its_handle_though_another_thread_frees_it() {
        allow_threads();
        let object = Arc::new(7);
        let handle = Handle::<Message>::create(object.clone()).unwrap();
        let callback = |lent: Handle<Message>| {
            assert!(lent == handle && handle.is_last_reference());
            std::thread::spawn(move || handle.free().unwrap())
                .join()
                .unwrap();
            assert_eq!(**lent.get().unwrap(), 7);
        };
        Handle::lend(&object, callback).unwrap();
        assert!(handle.get().is_err());
    }

    #[test]
    fn threads_that_come_and_go_each_find_their_own_objects() {
        let shared = Arc::new(usize::MAX);
        let churn = || {
            for value in 0..2000 {
                let own = Handle::<Message>::create(Arc::new(value)).unwrap();
                let common = Handle::<Message>::create(shared.clone()).unwrap();
                assert!(Handle::of(&shared) == Some(common));
                assert_eq!(**own.get().unwrap(), value);
                assert_eq!(**common.get().unwrap(), usize::MAX);
                own.free().unwrap();
                common.free().unwrap();
            }
        };
        std::thread::scope(|scope| [(); 4].map(|()| drop(scope.spawn(churn))));
        assert_eq!(Arc::strong_count(&shared), 1);
    }
}
