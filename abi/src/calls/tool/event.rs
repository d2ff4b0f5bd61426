//! Events and their one source (MPI-5.0 section 15.3.8).

use std::cell::Cell;
use std::ffi::{CStr, c_void};
use std::sync::{Arc, Mutex};

use muster::events::{self, Demand, Event, KINDS, Subscriber};
use muster::{Info, Result, lock};

use super::{FIRST_EVENT_ENUM, Handles, Wanted, argument, index_of, nth, refusal, tell, tell_text};
use crate::args::{Out, OutArray, OutString};
use crate::c::{
    self, MPI_Aint, MPI_Count, MPI_Datatype, MPI_Info, MPI_T_cb_safety, MPI_T_enum,
    MPI_T_event_instance, MPI_T_event_registration, MPI_T_source_order,
};
use crate::kinds::SharedInfo;

const SOURCE: i32 = 0;

/// From the weakest to the strongest. The first three are the [`Demand`]s.
const SAFETIES: [MPI_T_cb_safety; 4] = [
    c::MPI_T_CB_REQUIRE_NONE,
    c::MPI_T_CB_REQUIRE_MPI_RESTRICTED,
    c::MPI_T_CB_REQUIRE_THREAD_SAFE,
    c::MPI_T_CB_REQUIRE_ASYNC_SIGNAL_SAFE,
];

static REGISTRATIONS: Mutex<Handles<Arc<Registration>>> = Mutex::new(Handles::new());

thread_local! {
    /// The event whose callback this thread is in.
    static INSTANCE: Cell<Option<(MPI_T_event_instance, Event)>> = const { Cell::new(None) };
}

struct Registration {
    handle: MPI_T_event_registration,
    callbacks: Mutex<Callbacks>,
}

#[derive(Clone, Copy, Default)]
struct Callbacks {
    by_safety: [Option<(c::MPI_T_event_cb_function, *mut c_void)>; SAFETIES.len()],
    dropped: Option<c::MPI_T_event_dropped_cb_function>,
    free: Option<(c::MPI_T_event_free_cb_function, *mut c_void)>,
}

// SAFETY: the pointers are only handed back to the tool.
unsafe impl Send for Callbacks {}

impl Registration {
    /// The least careful callback that will do.
    fn callback(&self, demand: Demand) -> Option<(c::MPI_T_event_cb_function, *mut c_void)> {
        let callbacks = lock(&self.callbacks).by_safety;
        callbacks.into_iter().skip(demand as usize).flatten().next()
    }
}

impl Subscriber for Registration {
    fn can_bear(&self, demand: Demand) -> bool {
        self.callback(demand).is_some()
    }

    fn hear(&self, event: &Event, demand: Demand) {
        let Some((callback, data)) = self.callback(demand) else {
            return self.miss(1, demand);
        };
        let instance = Handles::<()>::fresh();
        let outer = INSTANCE.replace(Some((instance, *event)));
        // SAFETY: the tool gave this function and data for this call.
        unsafe { callback(instance, self.handle, SAFETIES[demand as usize], data) };
        INSTANCE.set(outer);
    }

    fn miss(&self, count: i64, demand: Demand) {
        let data = (self.callback(demand)).map_or(std::ptr::null_mut(), |(_, data)| data);
        let dropped = lock(&self.callbacks).dropped;
        if let Some(dropped) = dropped {
            // SAFETY: the tool gave this function for this call.
            unsafe { dropped(count, self.handle, SOURCE, SAFETIES[demand as usize], data) };
        }
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        let free = lock(&self.callbacks).free;
        if let Some((free, data)) = free {
            // Another thread may have been delivering, and so be the one to drop this.
            let demand = match muster::is_multithreaded() {
                true => Demand::ThreadSafe,
                false => Demand::None,
            };
            // SAFETY: the tool gave this function and data for this call.
            unsafe { free(self.handle, SAFETIES[demand as usize], data) };
        }
    }
}

pub(super) fn free_all() {
    Handles::take_all(&REGISTRATIONS).for_each(events::unsubscribe);
}

fn registration(handle: MPI_T_event_registration) -> Result<Arc<Registration>> {
    lock(&REGISTRATIONS).get(handle).cloned()
}

fn safety_index(safety: MPI_T_cb_safety) -> Result<usize> {
    let index = SAFETIES.iter().position(|known| *known == safety);
    index.ok_or_else(|| refusal(c::MPI_T_ERR_INVALID))
}

fn instance(handle: MPI_T_event_instance) -> Result<Event> {
    let current = INSTANCE.get().filter(|(current, _)| *current == handle);
    Ok((current.ok_or_else(|| refusal(c::MPI_T_ERR_INVALID_HANDLE))?).1)
}

/// No hint has any effect on events, so none is reported as used.
fn tell_no_hints(info: Wanted<MPI_Info>) -> Result<()> {
    info.map_or(Ok(()), |info| info.create(SharedInfo::new(Info::new())))
}

pub(crate) fn t_source_get_num(num_sources: Out<i32>) -> Result<()> {
    num_sources.set(1);
    Ok(())
}

pub(crate) fn t_source_get_info(
    source_index: i32,
    name: OutString,
    name_len: Wanted<i32>,
    desc: OutString,
    desc_len: Wanted<i32>,
    ordering: Wanted<MPI_T_source_order>,
    ticks_per_second: Wanted<MPI_Count>,
    max_ticks: Wanted<MPI_Count>,
    info: Wanted<MPI_Info>,
) -> Result<()> {
    nth([SOURCE], source_index)?;
    tell_text("muster", name, name_len);
    tell_text("The library, on the clock of MPI_Wtime.", desc, desc_len);
    // Only the events of one registration keep their order.
    tell(ordering, c::MPI_T_SOURCE_UNORDERED);
    tell(ticks_per_second, 1_000_000_000);
    tell(max_ticks, MPI_Count::MAX);
    tell_no_hints(info)
}

pub(crate) fn t_source_get_timestamp(source_index: i32, timestamp: Out<MPI_Count>) -> Result<()> {
    nth([SOURCE], source_index).map(|_| timestamp.set(events::now()))
}

pub(crate) fn t_event_get_num(num_events: Out<i32>) -> Result<()> {
    num_events.set(KINDS.len() as i32);
    Ok(())
}

pub(crate) fn t_event_get_index(name: &CStr, event_index: Out<i32>) -> Result<()> {
    event_index.set(index_of(KINDS.iter().map(|event| event.name), name)?);
    Ok(())
}

/// # Safety
/// Each array is null or has room for `num_elements`.
pub(crate) unsafe fn t_event_get_info(
    event_index: i32,
    name: OutString,
    name_len: Wanted<i32>,
    verbosity: Wanted<i32>,
    array_of_datatypes: *mut MPI_Datatype,
    array_of_displacements: *mut MPI_Aint,
    num_elements: Wanted<i32>,
    enumtype: Wanted<MPI_T_enum>,
    info: Wanted<MPI_Info>,
    desc: OutString,
    desc_len: Wanted<i32>,
    bind: Wanted<i32>,
) -> Result<()> {
    let event = nth(KINDS, event_index)?;
    let room = num_elements.map_or(0, |room| room.get().max(0) as usize);
    let room = room.min(event.fields.len());
    // SAFETY: by this function's contract.
    let (types, displacements): (Option<OutArray<MPI_Datatype>>, Option<OutArray<MPI_Aint>>) = unsafe {
        (
            argument((array_of_datatypes, room))?,
            argument((array_of_displacements, room))?,
        )
    };
    types.inspect(|types| types.fill(std::iter::repeat(c::MPI_COUNT)));
    displacements.inspect(|all| all.fill((0_isize..).step_by(size_of::<MPI_Count>())));
    tell(num_elements, event.fields.len() as i32);
    tell_text(event.name, name, name_len);
    tell_text(event.text, desc, desc_len);
    tell(verbosity, c::MPI_T_VERBOSITY_USER_BASIC);
    tell(enumtype, FIRST_EVENT_ENUM + event_index as usize);
    tell(bind, c::MPI_T_BIND_NO_OBJECT);
    tell_no_hints(info)
}

pub(crate) fn t_event_handle_alloc(
    event_index: i32,
    event_registration: Out<MPI_T_event_registration>,
) -> Result<()> {
    let (kind, handle) = (nth(KINDS, event_index)?.kind, Handles::<()>::fresh());
    let callbacks = Mutex::default();
    let registration = Arc::new(Registration { handle, callbacks });
    events::subscribe(kind, registration.clone());
    lock(&REGISTRATIONS).0.insert(handle, registration);
    event_registration.set(handle);
    Ok(())
}

pub(crate) fn t_event_handle_free(
    event_registration: MPI_T_event_registration,
    user_data: *mut c_void,
    free_cb_function: Option<c::MPI_T_event_free_cb_function>,
) -> Result<()> {
    let registration = lock(&REGISTRATIONS).remove(event_registration)?;
    lock(&registration.callbacks).free = free_cb_function.map(|free| (free, user_data));
    events::unsubscribe(registration);
    Ok(())
}

pub(crate) fn t_event_register_callback(
    event_registration: MPI_T_event_registration,
    cb_safety: MPI_T_cb_safety,
    user_data: *mut c_void,
    event_cb_function: Option<c::MPI_T_event_cb_function>,
) -> Result<()> {
    let (registration, index) = (registration(event_registration)?, safety_index(cb_safety)?);
    lock(&registration.callbacks).by_safety[index] = event_cb_function.map(|it| (it, user_data));
    Ok(())
}

pub(crate) fn t_event_set_dropped_handler(
    event_registration: MPI_T_event_registration,
    dropped_cb_function: Option<c::MPI_T_event_dropped_cb_function>,
) -> Result<()> {
    lock(&registration(event_registration)?.callbacks).dropped = dropped_cb_function;
    Ok(())
}

pub(crate) fn t_event_handle_set_info(event_registration: MPI_T_event_registration) -> Result<()> {
    registration(event_registration).map(drop)
}

pub(crate) fn t_event_handle_get_info(
    event_registration: MPI_T_event_registration,
    info_used: Out<MPI_Info>,
) -> Result<()> {
    registration(event_registration)?;
    tell_no_hints(Some(info_used))
}

pub(crate) fn t_event_callback_set_info(
    event_registration: MPI_T_event_registration,
    cb_safety: MPI_T_cb_safety,
) -> Result<()> {
    registration(event_registration)?;
    safety_index(cb_safety).map(drop)
}

pub(crate) fn t_event_callback_get_info(
    event_registration: MPI_T_event_registration,
    cb_safety: MPI_T_cb_safety,
    info_used: Out<MPI_Info>,
) -> Result<()> {
    t_event_callback_set_info(event_registration, cb_safety)?;
    tell_no_hints(Some(info_used))
}

/// # Safety
/// `buffer` is null or has room for the fields. It need not be aligned.
unsafe fn copy_out(fields: &[i64], buffer: *mut c_void) -> Result<()> {
    // SAFETY: by this function's contract.
    let bytes: OutArray<u8> = unsafe { argument((buffer.cast::<u8>(), size_of_val(fields))) }?;
    bytes.fill(fields.iter().flat_map(|field| field.to_ne_bytes()));
    Ok(())
}

/// # Safety
/// `buffer` is null or has room for an `MPI_Count`.
pub(crate) unsafe fn t_event_read(
    event_instance: MPI_T_event_instance,
    element_index: i32,
    buffer: *mut c_void,
) -> Result<()> {
    let field = *nth(instance(event_instance)?.fields(), element_index)?;
    // SAFETY: by this function's contract.
    unsafe { copy_out(&[field], buffer) }
}

/// # Safety
/// `buffer` is null or has room for all the event's elements.
pub(crate) unsafe fn t_event_copy(
    event_instance: MPI_T_event_instance,
    buffer: *mut c_void,
) -> Result<()> {
    // SAFETY: by this function's contract.
    unsafe { copy_out(instance(event_instance)?.fields(), buffer) }
}

pub(crate) fn t_event_get_timestamp(
    event_instance: MPI_T_event_instance,
    event_timestamp: Out<MPI_Count>,
) -> Result<()> {
    instance(event_instance).map(|event| event_timestamp.set(event.time))
}

pub(crate) fn t_event_get_source(
    event_instance: MPI_T_event_instance,
    source_index: Out<i32>,
) -> Result<()> {
    instance(event_instance).map(|_| source_index.set(SOURCE))
}
