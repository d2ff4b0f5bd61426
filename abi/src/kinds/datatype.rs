//! Datatype handles.

use muster::Datatype;

use crate::c::{MPI_Datatype, kind};
use crate::handle::{Objects, Table, Vacancy};

impl Objects for kind::Datatype {
    type Object = Datatype;

    const ALWAYS_THREAD_SAFE: bool = false;

    #[inline]
    fn table() -> &'static Table<Self> {
        static TABLE: Table<kind::Datatype> = Table::new();
        &TABLE
    }

    #[inline]
    fn predefined(handle: MPI_Datatype) -> Option<Datatype> {
        Datatype::from_code(handle.bits())
    }

    fn predefined_handle(datatype: &Datatype) -> Option<MPI_Datatype> {
        datatype.code().map(MPI_Datatype::from_bits)
    }

    fn identity(datatype: &Datatype) -> Option<usize> {
        Some(datatype.identity())
    }

    // A pending reduction must show its callback the handle that the program has freed meanwhile.
    fn keep(datatype: &Datatype, vacancy: Vacancy<Self>) {
        datatype.replace_keepsake(Some(Box::new(vacancy)));
    }

    fn take_kept(datatype: &Datatype) -> Option<Vacancy<Self>> {
        Some(*datatype.replace_keepsake(None)?.downcast().ok()?)
    }
}
