//! The numbers by which C names attribute keys, and the C callbacks behind them.
//!
//! A number holds the kind of object above an index, so a key of another kind is caught. A freed
//! key keeps its number while any object has a value under it.

use std::ffi::{c_int, c_void};
use std::ptr;
use std::sync::Mutex;

use muster::{AttributeKey, Error, Result, error, lock};

use crate::c::{MPI_DUP_FN, MPI_SUCCESS};
use crate::handle::{Handle, Objects};

const INDEX_BITS: u32 = 24;

type Pointer = *mut c_void;
type CopyFunction<K> =
    unsafe extern "C" fn(Handle<K>, c_int, Pointer, Pointer, *mut Pointer, *mut c_int) -> c_int;
type DeleteFunction<K> = unsafe extern "C" fn(Handle<K>, c_int, Pointer, Pointer) -> c_int;

/// The keys for one kind of object.
pub struct Keyvals<K: Objects>(Mutex<Slots<K::Object>>);

struct Slots<Object> {
    keys: Vec<AttributeKey<Object>>,
    /// By index, whether the program has freed the key.
    is_freed: Vec<bool>,
    /// The same indices as a list, to look through for one whose values are all gone.
    freed: Vec<usize>,
}

impl<K: Objects> Keyvals<K> {
    pub const fn new() -> Self {
        Self(Mutex::new(Slots {
            keys: Vec::new(),
            is_freed: Vec::new(),
            freed: Vec::new(),
        }))
    }

    pub fn create(
        &self,
        copy: Option<CopyFunction<K>>,
        delete: Option<DeleteFunction<K>>,
        extra_state: Pointer,
    ) -> Result<i32> {
        let slots = &mut *lock(&self.0);
        let unused = slots
            .freed
            .iter()
            .rposition(|&index| !slots.keys[index].is_shared());
        let index = unused.map_or(slots.keys.len(), |at| slots.freed.swap_remove(at));
        if index >> INDEX_BITS != 0 {
            return Err(error!(
                NoMem,
                "{index} attribute keys are in use; free some"
            ));
        }
        let number = (K::TAG << INDEX_BITS | index) as i32;
        let callbacks = Callbacks {
            copy,
            delete,
            number,
            extra_state: extra_state.expose_provenance(),
        };
        let key = AttributeKey::new(
            move |object, value| callbacks.copy(object, value),
            move |object, value| callbacks.delete(object, value),
        );
        if index == slots.keys.len() {
            slots.keys.push(key);
            slots.is_freed.push(false);
        } else {
            (slots.keys[index], slots.is_freed[index]) = (key, false);
        }
        Ok(number)
    }

    pub fn get(&self, number: i32) -> Result<AttributeKey<K::Object>> {
        let slots = lock(&self.0);
        Ok(slots.keys[Self::index(&slots, number)?].clone())
    }

    pub fn free(&self, number: i32) -> Result<()> {
        let mut slots = lock(&self.0);
        let index = Self::index(&slots, number)?;
        if !std::mem::replace(&mut slots.is_freed[index], true) {
            slots.freed.push(index);
        }
        Ok(())
    }

    fn index(slots: &Slots<K::Object>, number: i32) -> Result<usize> {
        let index = (number as usize).wrapping_sub(K::TAG << INDEX_BITS);
        match slots.keys.get(index) {
            Some(key) if !slots.is_freed[index] || key.is_shared() => Ok(index),
            Some(_) => Err(error!(Keyval, "the attribute key {number} has been freed")),
            None => Err(error!(
                Keyval,
                "{number} is not an attribute key that the program made for an {}",
                K::NAME
            )),
        }
    }
}

#[derive(Clone, Copy)]
struct Callbacks<K> {
    copy: Option<CopyFunction<K>>,
    delete: Option<DeleteFunction<K>>,
    number: i32,
    extra_state: usize,
}

impl<K: Objects> Callbacks<K> {
    fn copy(self, object: &K::Object, value: usize) -> Result<Option<usize>> {
        let function = match self.copy {
            None => return Ok(None),
            Some(function) if function as usize == MPI_DUP_FN => return Ok(Some(value)),
            Some(function) => function,
        };
        let (mut copy, mut flag) = (ptr::null_mut(), 0);
        let [extra, value] = [self.extra_state, value].map(ptr::with_exposed_provenance_mut);
        let code = Handle::lend(object, |handle| {
            // SAFETY: the program gave this function for the purpose, and both outputs are valid.
            unsafe {
                function(
                    handle,
                    self.number,
                    extra,
                    value,
                    &raw mut copy,
                    &raw mut flag,
                )
            }
        })?;
        self.check(code, "copy")?;
        Ok((flag != 0).then(|| copy.expose_provenance()))
    }

    fn delete(self, object: &K::Object, value: usize) -> Result<()> {
        let Some(function) = self.delete else {
            return Ok(());
        };
        let [extra, value] = [self.extra_state, value].map(ptr::with_exposed_provenance_mut);
        let code = Handle::lend(object, |handle| {
            // SAFETY: the program gave this function for the purpose.
            unsafe { function(handle, self.number, value, extra) }
        })?;
        self.check(code, "delete")
    }

    fn check(self, code: c_int, role: &str) -> Result<()> {
        if code == MPI_SUCCESS {
            return Ok(());
        }
        let message = format!(
            "the {role} callback of attribute key {} returned {code}",
            self.number
        );
        Err(Error::with_code(code, message))
    }
}
