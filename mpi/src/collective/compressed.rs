//! What compression asks of the collectives, so that its bound holds from end to end.
//!
//! - Data that goes straight to where it is wanted may use the whole bound.
//! - Data for several ranks is encoded once. Its frames are kept on a tape, and passed on as they are.
//! - A reduction divides the bound among its operands and its result.
//!
//! Every other step is exact, unless it asks for loss here. The messages are those of the plain
//! algorithms, so a rank with another setting gets errors, and waits for nothing that never comes.

use super::{Collective, Reducer};
use crate::compression::{
    self, Compression, Declaration, Element, LONGEST_UNCOMPRESSED, Tape, Terms, element_of,
};
use crate::{Datatype, RecvBuffer, Result, SendBuffer};

/// The part of the bound for all operands of a reduction, and again for its result. As many bytes
/// move in the one half as in the other. The rest covers roundings that go the other way.
const HALF_OF_THE_BOUND: f64 = 7.0 / 16.0;

/// How the messages of one step of a collective are compressed.
#[derive(Clone)]
pub(super) struct Plan {
    setting: Compression,
    /// What the call's data may be taken for.
    numbers: Element,
    /// Whether errors in the operands add up.
    is_sum: bool,
    /// What the step's messages are taken for. With `None` their datatypes tell.
    element: Option<Element>,
    share: f64,
    longest_plain: usize,
    sent: Option<Tape>,
    received: Option<Tape>,
}

impl Plan {
    /// The plan for the messages within one group, or between two.
    #[inline]
    pub(super) fn of(
        setting: Compression,
        call: &Collective<'_>,
        is_inter: bool,
    ) -> Option<Box<Self>> {
        (setting != Compression::Off).then(|| Self::new(setting, call, is_inter))?
    }

    #[inline(never)]
    fn new(setting: Compression, call: &Collective<'_>, is_inter: bool) -> Option<Box<Self>> {
        use Collective::*;
        // Between two groups nothing is forwarded or reduced: all data crosses once.
        let in_steps = |numbers| Some(if is_inter { numbers } else { Element::Bytes });
        let (numbers, is_sum, element) = match call {
            GatherRoot { .. } | Gather { .. } | ScatterRoot { .. } | Scatter { .. } => {
                (Element::Bytes, false, None)
            }
            Alltoall { .. } => (Element::Bytes, false, None),
            BcastRoot(_) | Bcast { .. } | Allgather { .. } if is_inter => {
                (Element::Bytes, false, None)
            }
            BcastRoot(send) => (element_of(send.datatype()), false, Some(Element::Bytes)),
            // A node's root compresses what it has got from a neighbour.
            Bcast { recv, .. } => (element_of(recv.datatype()), false, Some(Element::Bytes)),
            Allgather { recv, .. } => {
                let numbers = element_of(recv.part(0).datatype());
                (numbers, false, Some(Element::Bytes))
            }
            Reduce { send, reducer, .. }
            | ReduceRoot(super::Operands { send, reducer, .. })
            | Allreduce(super::Operands { send, reducer, .. }) => {
                let (numbers, is_sum) = tolerance(reducer, element_of(send.datatype()));
                (numbers, is_sum, in_steps(numbers))
            }
            _ => return None,
        };
        Some(Box::new(Self {
            setting,
            numbers,
            is_sum,
            element,
            share: 1.0,
            longest_plain: LONGEST_UNCOMPRESSED,
            sent: None,
            received: None,
        }))
    }

    fn terms(&self, datatype: &Datatype, tape: &Option<Tape>) -> Terms {
        Terms {
            setting: self.setting,
            element: self.element.unwrap_or_else(|| element_of(datatype)),
            share: self.share,
            longest_plain: self.longest_plain,
            tape: tape.clone(),
        }
    }

    pub(super) fn sending(&self, data: &SendBuffer<'_>) -> Terms {
        self.terms(data.datatype(), &self.sent)
    }

    pub(super) fn receiving(&self, room: &RecvBuffer<'_>) -> Terms {
        self.terms(room.datatype(), &self.received)
    }

    /// For the call's data on its one lossy step.
    pub(super) fn lossy(&self) -> Self {
        Self {
            element: Some(self.numbers),
            ..self.clone()
        }
    }

    /// For data whose frames have so many `uses`. They are kept only for a second one.
    pub(super) fn encoding_once(self, uses: usize) -> Self {
        Self {
            sent: (uses > 1).then(Tape::default),
            ..self
        }
    }

    /// For data that this rank sends to so many `others`, and then [aligns](Self::align).
    pub(super) fn sharing(self, others: usize) -> Self {
        let uses = others + usize::from(self.setting.is_lossy());
        self.encoding_once(uses)
    }

    /// For data that comes to several ranks as the same frames. Only one that `passes_on` keeps them.
    pub(super) fn recording(&self, passes_on: bool) -> Self {
        Self {
            received: Some(if passes_on {
                Tape::default()
            } else {
                Tape::forgetful()
            }),
            ..self.clone()
        }
    }

    /// Passes on what has been recorded: the same frames, or else exact bytes.
    pub(super) fn replaying(self) -> Self {
        let declared = self.received.as_ref().and_then(Tape::declared);
        Self {
            element: Some(declared.unwrap_or(Element::Bytes)),
            sent: self.received,
            received: None,
            ..self
        }
    }

    /// For pieces of data that is long as a whole.
    pub(super) fn in_pieces(self) -> Self {
        Self {
            longest_plain: 0,
            ..self
        }
    }

    /// For the slices of the operands, and for those of the result, of a reduction among `ranks`.
    /// `None` if its `len` bytes are not worth it, or must stay exact.
    pub(super) fn reducing(&self, len: usize, ranks: usize) -> Option<[Self; 2]> {
        let (setting, element) = (self.setting, self.numbers);
        let pays = len > LONGEST_UNCOMPRESSED && Declaration { setting, element }.has_frames();
        // A slice's own rank has its operand at first hand.
        let lossy_terms = if self.is_sum { ranks - 1 } else { 1 };
        let shares = [HALF_OF_THE_BOUND / lossy_terms as f64, HALF_OF_THE_BOUND];
        pays.then(|| {
            shares.map(|share| Self {
                share,
                ..self.lossy().in_pieces()
            })
        })
    }

    /// Gives a rank's own copy of what it has sent the values that its receivers got.
    pub(super) fn align(&self, own: &mut RecvBuffer<'_>) -> Result<()> {
        match self.sent.as_ref().filter(|_| self.setting.is_lossy()) {
            Some(tape) => tape.play_back(self.setting, own),
            None => Ok(()),
        }
    }

    /// Fails if what it has recorded was not compressed.
    pub(super) fn check_has_frames(&self) -> Result<()> {
        match self.received.as_ref().and_then(Tape::declared) {
            Some(_) => Ok(()),
            None => Err(compression::conflict(Compression::Off, self.setting)),
        }
    }
}

/// What the operands may be taken for, and whether their errors add up. Only a sum, a minimum and
/// a maximum keep an error from growing.
fn tolerance(reducer: &Reducer, element: Element) -> (Element, bool) {
    // A kernel does not carry its operation, which would cost every short reduction. So it is asked.
    let of_two_and_three = reducer.kernel().and_then(|kernel| match element {
        Element::Float => {
            let mut result = 3f32.to_ne_bytes();
            kernel.apply(&2f32.to_ne_bytes(), &mut result);
            Some(f32::from_ne_bytes(result).into())
        }
        Element::Double => {
            let mut result = 3f64.to_ne_bytes();
            kernel.apply(&2f64.to_ne_bytes(), &mut result);
            Some(f64::from_ne_bytes(result))
        }
        Element::Bytes => None,
    });
    match of_two_and_three {
        Some(5.0) => (element, true),
        Some(2.0 | 3.0) => (element, false),
        _ => (Element::Bytes, false),
    }
}
