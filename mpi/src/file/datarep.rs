//! Data representations (MPI-5.0 section 14.5).
//!
//! Data that needs converting goes a chunk at a time, so memory is bounded whatever the access.

use std::ffi::{OsStr, OsString};
use std::ops::Range;
use std::sync::{Arc, Mutex};

use super::pieces::split_front;
use crate::datatype::encoding::{Amount, Signature};
use crate::{Datatype, RecvBuffer, Result, SendBuffer, error, lock};

/// The most bytes that are converted at once, and so the largest size of a basic type in a file.
const CHUNK_BYTES: usize = 4 << 20;
/// With its terminator, a name fits C's `MPI_MAX_DATAREP_STRING`.
const LONGEST_NAME: usize = 127;

static REGISTERED: Mutex<Vec<Arc<Registered>>> = Mutex::new(Vec::new());

/// Converts a range of the basic elements of a buffer from their form in the file.
pub type ReadConversion =
    Box<dyn Fn(&mut RecvBuffer<'_>, Range<usize>, &mut [u8]) -> Result<()> + Send + Sync>;
/// The inverse of a [`ReadConversion`].
pub type WriteConversion =
    Box<dyn Fn(&SendBuffer<'_>, Range<usize>, &mut [u8]) -> Result<()> + Send + Sync>;
/// Gives the size of a basic type in the file.
pub type Extents = Box<dyn Fn(&Datatype) -> Result<usize> + Send + Sync>;

/// A program's own representation. Where a conversion is absent, bytes go as they are.
pub struct Registered {
    /// What views call it.
    pub name: OsString,
    /// For reading.
    pub read: Option<ReadConversion>,
    /// For writing.
    pub write: Option<WriteConversion>,
    /// For both.
    pub extent: Extents,
}

/// The form of data in a file.
#[derive(Clone)]
pub enum Datarep {
    /// As in memory.
    Native,
    /// The library's choice, which is the native form.
    Internal,
    /// The standard's portable form.
    External32,
    /// The program's.
    Registered(Arc<Registered>),
}

const PREDEFINED: [Datarep; 3] = [Datarep::Native, Datarep::Internal, Datarep::External32];

impl Datarep {
    /// The predefined or registered representation of this name.
    pub(crate) fn named(name: &OsStr) -> Result<Self> {
        Self::find(&lock(&REGISTERED), name).ok_or_else(|| {
            error!(
                UnsupportedDatarep,
                "there is no data representation {name:?}; \
                 use \"native\", \"internal\" or \"external32\", or call MPI_Register_datarep first"
            )
        })
    }

    fn find(registered: &[Arc<Registered>], name: &OsStr) -> Option<Self> {
        let registered = registered.iter().cloned().map(Self::Registered);
        (PREDEFINED.into_iter().chain(registered)).find(|it| it.name() == name)
    }

    /// Adds a representation for the rest of the process's life.
    pub fn register(new: Registered) -> Result<()> {
        let (name, mut registered) = (&new.name, lock(&REGISTERED));
        if !(1..=LONGEST_NAME).contains(&name.len()) {
            return Err(error!(
                Arg,
                "the name of a data representation has 1 to {LONGEST_NAME} bytes, not {}",
                name.len()
            ));
        }
        if Self::find(&registered, name).is_some() {
            return Err(error!(
                DupDatarep,
                "there is already a data representation {name:?}"
            ));
        }
        registered.push(Arc::new(new));
        Ok(())
    }

    /// What views call it.
    pub fn name(&self) -> &OsStr {
        match self {
            Self::Native => "native".as_ref(),
            Self::Internal => "internal".as_ref(),
            Self::External32 => "external32".as_ref(),
            Self::Registered(own) => &own.name,
        }
    }

    pub(super) fn is_registered(&self) -> bool {
        matches!(self, Self::Registered(_))
    }

    fn is_native(&self) -> bool {
        matches!(self, Self::Native | Self::Internal)
    }

    fn size_of(&self, basic: &Datatype) -> Result<usize> {
        match self {
            Self::Native | Self::Internal => Ok(basic.size()),
            Self::External32 => Ok(basic.external32_size()),
            Self::Registered(own) => match (own.extent)(basic)? {
                size @ 1..=CHUNK_BYTES => Ok(size),
                size => Err(error!(
                    Conversion,
                    "{:?} gives {basic:?} an extent of {size}, which is not in 1..={CHUNK_BYTES}",
                    own.name
                )),
            },
        }
    }

    /// A type that is laid out as `datatype` is in the file.
    pub(super) fn in_file(&self, datatype: &Datatype) -> Result<Datatype> {
        if self.is_native() {
            return Ok(datatype.clone());
        }
        datatype.in_file(&|basic| self.size_of(basic))
    }

    /// Gives nothing if `data` needs no converting.
    pub(super) fn converter(&self, data: &SendBuffer<'_>) -> Result<Option<Converter>> {
        if self.is_native() || data.is_empty() {
            return Ok(None);
        }
        Ok(Some(Converter {
            signature: Signature::new(data.count(), data.datatype(), &|it| self.size_of(it))?,
            datarep: self.clone(),
            done: Amount::default(),
            packed: Vec::new(),
        }))
    }
}

/// Goes through the data of one access from start to end.
pub(super) struct Converter {
    datarep: Datarep,
    signature: Signature,
    done: Amount,
    packed: Vec<u8>,
}

impl Converter {
    /// The size of all the data in the file.
    pub fn len(&self) -> usize {
        self.signature.amount().file
    }

    /// How much has been converted.
    pub fn done(&self) -> Amount {
        self.done
    }

    /// The size in the file of the next chunk.
    pub fn next_len(&self) -> usize {
        self.signature.prefix(self.done.file + CHUNK_BYTES).file - self.done.file
    }

    /// Fills `chunk`, which has the [next length](Self::next_len).
    pub fn encode(&mut self, data: &SendBuffer<'_>, mut chunk: &mut [u8]) -> Result<()> {
        let (from, to) = (
            self.done,
            self.signature.prefix(self.done.file + chunk.len()),
        );
        let items = from.items..to.items;
        match &self.datarep {
            Datarep::Registered(own) if let Some(write) = &own.write => write(data, items, chunk)?,
            Datarep::External32 => {
                self.packed.resize(to.native - from.native, 0);
                data.pack(from.native, &mut self.packed);
                let mut packed = &mut self.packed[..];
                self.signature
                    .for_each_run(items, &mut |basic, count, each| {
                        let native = split_front(&mut packed, count * each.native);
                        basic.to_external32(native, split_front(&mut chunk, count * each.file))
                    })?;
            }
            _ => {
                self.check_same_sizes(items)?;
                data.pack(from.native, chunk);
            }
        }
        self.done = to;
        Ok(())
    }

    /// Stores the whole items of `chunk`, which is the next one or a start of it.
    pub fn decode(&mut self, data: &mut RecvBuffer<'_>, chunk: &mut [u8]) -> Result<()> {
        let (from, to) = (
            self.done,
            self.signature.prefix(self.done.file + chunk.len()),
        );
        let (items, mut chunk) = (from.items..to.items, &mut chunk[..to.file - from.file]);
        match &self.datarep {
            _ if items.is_empty() => {}
            Datarep::Registered(own) if let Some(read) = &own.read => read(data, items, chunk)?,
            Datarep::External32 => {
                self.packed.resize(to.native - from.native, 0);
                let mut packed = &mut self.packed[..];
                self.signature
                    .for_each_run(items, &mut |basic, count, each| {
                        let native = split_front(&mut packed, count * each.native);
                        basic.of_external32(split_front(&mut chunk, count * each.file), native);
                        Ok(())
                    })?;
                data.unpack(from.native, &self.packed);
            }
            _ => {
                self.check_same_sizes(items)?;
                data.unpack(from.native, chunk);
            }
        }
        self.done = to;
        Ok(())
    }

    fn check_same_sizes(&self, items: Range<usize>) -> Result<()> {
        self.signature.for_each_run(items, &mut |basic, _, each| {
            if each.file == each.native {
                return Ok(());
            }
            Err(error!(
                Conversion,
                "{:?} has no conversion function for this access, \
                 but gives {basic:?} {} bytes in the file and {} in memory",
                self.datarep.name(),
                each.file,
                each.native
            ))
        })
    }
}
