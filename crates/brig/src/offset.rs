//! References between entries. Each target has its own type, so none is taken for another.

use core::fmt;
use core::marker::PhantomData;

use zerocopy::{LE, U32};

use crate::macros::fields;

macro_rules! offsets {
    ($($(#[$meta:meta])* $name:ident,)*) => {$(
        $(#[$meta])*
        ///
        /// It counts from the start of its section's header, and 0 stands for none.
        #[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(pub u32);

        impl $name {
            /// The offset, unless it stands for none.
            #[inline]
            pub const fn present(self) -> Option<Self> {
                if self.0 == 0 { None } else { Some(self) }
            }
        }

        impl From<u32> for $name {
            #[inline]
            fn from(offset: u32) -> Self {
                Self(offset)
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "{}({:#x})", stringify!($name), self.0)
            }
        }

        fields! { $name: U32<LE> = |stored| $name(U32::get(stored)); }
    )*};
}

offsets! {
    /// A directive or an instruction, which [`Module::entry`](crate::Module::entry) reads.
    CodeOffset,
    /// An operand, which [`Module::operand`](crate::Module::operand) reads.
    OperandOffset,
    /// A string or a constant's bytes, which [`Module::data`](crate::Module::data) reads.
    ///
    /// ```compile_fail,E0308
    /// fn confuse(module: brig::Module<'_>, label: brig::CodeOffset) {
    ///     module.data(label);
    /// }
    /// ```
    DataOffset,
    /// A list of directives, which [`Module::code_list`](crate::Module::code_list) reads.
    CodeListOffset,
    /// A list of operands, which [`Module::operand_list`](crate::Module::operand_list) reads.
    OperandListOffset,
}

/// Offsets of one type, as the data section stores them.
#[derive(Clone, Copy, Debug)]
pub struct List<'a, T> {
    items: &'a [[u8; 4]],
    target: PhantomData<T>,
}

impl<'a, T: From<u32>> List<'a, T> {
    #[inline]
    pub(crate) fn new(items: &'a [[u8; 4]]) -> Self {
        Self { items, target: PhantomData }
    }

    /// How many there are.
    #[inline]
    pub fn len(&self) -> usize {
        self.items.len()
    }

    /// Whether there are none.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.items.is_empty()
    }

    /// The one at `index`.
    #[inline]
    pub fn get(&self, index: usize) -> Option<T> {
        self.items.get(index).map(Self::decode)
    }

    /// All of them, in order.
    #[inline]
    pub fn iter(&self) -> impl ExactSizeIterator<Item = T> + Clone + use<'a, T> {
        self.items.iter().map(Self::decode)
    }

    #[inline]
    fn decode(item: &[u8; 4]) -> T {
        u32::from_le_bytes(*item).into()
    }
}
