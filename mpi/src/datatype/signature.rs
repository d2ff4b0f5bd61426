//! The sequence of basic types in a type, and the counts that follow from it, MPI-5.0 section 5.1.11.

use super::{Constructor, Datatype, Kind};
use std::ops::ControlFlow;

impl Datatype {
    /// How many whole elements `bytes` packed bytes are, unless a part of one is left over.
    #[inline]
    pub fn count_in(&self, bytes: usize) -> Option<usize> {
        match self.size() {
            0 => (bytes == 0).then_some(0),
            size => bytes.is_multiple_of(size).then(|| bytes / size),
        }
    }

    /// How many basic elements `bytes` packed bytes are, unless they end inside one.
    pub fn basic_elements_in(&self, bytes: usize) -> Option<usize> {
        self.convert(bytes, Datatype::size, Datatype::basic_elements)
    }

    /// The packed size of the first `elements` basic elements of an array, if it has that many.
    pub fn size_of_basic_elements(&self, elements: usize) -> Option<usize> {
        let bytes = self.convert(elements, Datatype::basic_elements, Datatype::size)?;
        isize::try_from(bytes).is_ok().then_some(bytes)
    }

    fn basic_elements(&self) -> usize {
        self.shape().elements
    }

    /// Measures in the unit `to` the start of an array whose measure in the unit `from` is `amount`.
    fn convert(
        &self,
        amount: usize,
        from: fn(&Self) -> usize,
        to: fn(&Self) -> usize,
    ) -> Option<usize> {
        if amount == 0 {
            return Some(0);
        }
        let mut total = amount.checked_div(from(self))?.checked_mul(to(self))?;
        let mut rest = amount % from(self);
        if rest == 0 {
            return Some(total);
        }
        let last = self.for_each_member(|count, member| {
            if rest <= count * from(member) {
                return ControlFlow::Break(member.convert(rest, from, to));
            }
            rest -= count * from(member);
            total = total.saturating_add(count * to(member));
            ControlFlow::Continue(())
        });
        total.checked_add(last.break_value()??)
    }

    /// Visits the runs of simpler types that make up one element, leaving out those with no data.
    /// A basic type has none.
    pub(super) fn for_each_member<B>(
        &self,
        mut visit: impl FnMut(usize, &Datatype) -> ControlFlow<B>,
    ) -> ControlFlow<B> {
        let derived = match self.kind() {
            Kind::Predefined(row) => {
                return row
                    .members()
                    .iter()
                    .flatten()
                    .try_for_each(|member| visit(1, member));
            }
            Kind::Derived(derived) => derived,
        };
        if let (Constructor::Struct { blocks }, None) = (&derived.constructor, &derived.uniform) {
            let mut with_data = blocks
                .iter()
                .filter(|(length, _, old)| *length > 0 && old.size() > 0);
            return with_data.try_for_each(|(length, _, old)| visit(*length, old));
        }
        match derived
            .uniform
            .as_ref()
            .or_else(|| derived.constructor.old_types().next())
        {
            Some(old) if self.size() > 0 => visit(self.size() / old.size(), old),
            _ => ControlFlow::Continue(()),
        }
    }
}
