//! The shapes that every format crate repeats: its error, its raw structs and its tags.

/// Defines a crate's `Error`: an offset and the crate's own kind.
///
/// Each `Variant(LowerError)` lets `?` carry a lower crate's error up, offset included.
#[macro_export]
macro_rules! located_error {
    ($vis:vis struct $error:ident($kind:ident) $(, $variant:ident($lower:ty))* $(,)?) => {
        /// What is wrong, and at which byte of the input.
        #[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
        #[error("{kind} at offset {offset:#x}")]
        $vis struct $error {
            offset: u64,
            kind: $kind,
        }

        impl $error {
            #[cold]
            pub(crate) fn new(offset: u64, kind: $kind) -> Self {
                Self { offset, kind }
            }

            /// Where the fault lies. Inside compressed data, it counts inflated bytes.
            $vis fn offset(&self) -> u64 {
                self.offset
            }

            /// What is wrong.
            $vis fn kind(&self) -> &$kind {
                &self.kind
            }
        }

        $(impl From<$lower> for $error {
            #[cold]
            fn from(error: $lower) -> Self {
                Self::new(error.offset(), $kind::$variant(error.kind().clone()))
            }
        })*
    };
}

/// Defines an integer tag with named values. Any other value is kept, and prints as a number.
#[macro_export]
macro_rules! open_enum {
    ($(#[$meta:meta])* pub struct $name:ident($int:ty) {
        $($(#[$constant_meta:meta])* $constant:ident = $value:expr,)*
    }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(pub $int);

        impl $name {
            $(
                $(#[$constant_meta])*
                #[doc = concat!("The value `", stringify!($value), "`.")]
                pub const $constant: Self = Self($value);
            )*

            /// The name of the constant with this value, if there is one.
            pub const fn name(self) -> Option<&'static str> {
                match self {
                    $(Self::$constant => Some(stringify!($constant)),)*
                    _ => None,
                }
            }
        }

        impl core::fmt::Display for $name {
            fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
                match self.name() {
                    Some(name) => f.pad(name),
                    None => write!(f, "{:#x}", self.0),
                }
            }
        }

        impl core::fmt::Debug for $name {
            fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
                core::fmt::Display::fmt(self, f)
            }
        }
    };
}

/// Defines structs that lie in a file as they are written, at any alignment.
#[macro_export]
macro_rules! records {
    ($($(#[$meta:meta])* $name:ident $(<$order:ident>)? { $($field:ident: $type:ty),* $(,)? })*) => {$(
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, zerocopy::FromBytes, zerocopy::IntoBytes)]
        #[derive(zerocopy::KnownLayout, zerocopy::Immutable, zerocopy::Unaligned)]
        #[repr(C)]
        pub struct $name $(<$order: zerocopy::ByteOrder>)? { $(pub $field: $type),* }
    )*};
}
