//! The two shapes that BRIG repeats: a tag with a spelling, and a record of typed fields.

use zerocopy::{LE, U16, U32, U64};

use crate::{Alignment, Modifier, Width};

/// A value that a record stores at any alignment.
#[allow(unreachable_pub, reason = "the derives of public records name it")]
pub trait Field {
    type Stored;

    fn load(stored: Self::Stored) -> Self;
}

/// Implements [`Field`] for each `Type: Stored = conversion`.
macro_rules! fields {
    ($($type:ty: $stored:ty = $load:expr;)*) => {$(
        impl $crate::macros::Field for $type {
            type Stored = $stored;

            #[inline]
            fn load(stored: $stored) -> Self {
                $load(stored)
            }
        }
    )*};
}

fields! {
    u8: u8 = u8::from;
    u16: U16<LE> = U16::get;
    u32: U32<LE> = U32::get;
    u64: U64<LE> = U64::get;
    [u8; 3]: [u8; 3] = core::convert::identity;
    bool: u8 = |flags| flags & 1 != 0;
    Alignment: u8 = Alignment;
    Modifier: u8 = Modifier::from_bits_retain;
    Width: u8 = Width;
}

/// A number that HSAIL writes as a word.
#[cfg(feature = "alloc")]
pub(crate) trait Tag: Copy + core::fmt::Display {
    const WHAT: &str;

    fn spelling(self) -> Option<&'static str>;
}

/// Defines open enums whose values each have a spelling.
macro_rules! tags {
    ($($(#[$meta:meta])* $name:ident($int:ty) {
        $($constant:ident = $value:literal $text:literal,)*
    })*) => {$(
        gpubin_bytes::open_enum! {
            $(#[$meta])* pub struct $name($int) { $($constant = $value,)* }
        }

        impl $name {
            /// How HSAIL spells it: empty for a value that goes unsaid, `None` for an unknown one.
            #[inline]
            pub const fn mnemonic(self) -> Option<&'static str> {
                match self {
                    $(Self::$constant => Some($text),)*
                    _ => None,
                }
            }
        }

        #[cfg(feature = "alloc")]
        impl $crate::macros::Tag for $name {
            const WHAT: &str = stringify!($name);

            #[inline]
            fn spelling(self) -> Option<&'static str> {
                self.mnemonic()
            }
        }

        $crate::macros::fields! {
            $name: <$int as $crate::macros::Field>::Stored =
                |stored| $name(<$int as $crate::macros::Field>::load(stored));
        }
    )*};
}

/// Defines structs that lie in a file as they are written, with a getter for each field.
macro_rules! views {
    ($($(#[$meta:meta])* $name:ident {
        $($(#[$field_meta:meta])* $field:ident: $type:ty,)*
    })*) => {$(
        $(#[$meta])*
        #[derive(zerocopy::FromBytes, zerocopy::KnownLayout)]
        #[derive(zerocopy::Immutable, zerocopy::Unaligned)]
        #[repr(C)]
        pub struct $name {
            $($field: <$type as $crate::macros::Field>::Stored,)*
        }

        impl $name {$(
            $(#[$field_meta])*
            #[inline]
            pub fn $field(&self) -> $type {
                $crate::macros::Field::load(self.$field)
            }
        )*}

        impl core::fmt::Debug for $name {
            fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
                f.debug_struct(stringify!($name))
                    $(.field(stringify!($field), &self.$field()))*
                    .finish()
            }
        }
    )*};
}

pub(crate) use {fields, tags, views};
