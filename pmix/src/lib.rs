//! libpmix, loaded at run time. Nothing of it is needed to build.
//!
//! [`Library`] finds it and gives its functions. [`Proc`], [`Value`] and [`Infos`] stand for what
//! those take and return, and [`sys`] has the C layouts, which are the same in versions 3 to 5.
//! [`Client`] is a rank's connection to a launcher.

mod client;
mod info;
mod library;
mod mapped;
mod name;
mod process;
mod status;
pub mod sys;
mod value;

pub use client::{Ancestor, Client, ConnectError, Pending};
pub use info::Infos;
pub use library::{Library, LoadError, SONAME};
pub use mapped::{FILE_NAME, Mapped};
pub use name::{Name, pmix_key_t, pmix_nspace_t};
pub use process::{Proc, RANK_WILDCARD};
pub use status::Status;
pub use value::{OwnedValue, Value, items, read_infos};
