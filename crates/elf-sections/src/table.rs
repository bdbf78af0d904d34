//! Tables of records, and the one place where the four layouts become one.

use core::marker::PhantomData;

use gpubin_bytes::Input;

use crate::{Class, Endian, Error, ErrorKind};

/// A file's class and byte order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Layout {
    pub(crate) class: Class,
    pub(crate) endian: Endian,
}

/// A record in native form, with wide fields, that any layout decodes to.
pub(crate) trait Decode: Sized {
    fn size(class: Class) -> u64;
    fn decode(layout: Layout, bytes: &[u8]) -> Option<Self>;
}

/// Implements [`Decode`] with one expression that is compiled for each of the four raw structs.
macro_rules! decode {
    ($native:ty, $raw32:ident, $raw64:ident, |$raw:ident, $layout:pat_param| $body:expr) => {
        #[allow(clippy::useless_conversion, reason = "a conversion widens only the 32-bit fields")]
        impl $crate::table::Decode for $native {
            #[inline]
            fn size(class: $crate::Class) -> u64 {
                match class {
                    $crate::Class::Elf32 => size_of::<$raw32<zerocopy::LE>>() as u64,
                    $crate::Class::Elf64 => size_of::<$raw64<zerocopy::LE>>() as u64,
                }
            }

            #[inline(always)]
            fn decode(layout: $crate::table::Layout, bytes: &[u8]) -> Option<Self> {
                use $crate::{Class::*, Endian::*};
                use zerocopy::{BE, FromBytes, LE};
                let $layout = layout;
                macro_rules! from {
                    ($type:ty) => {{
                        let $raw = <$type>::ref_from_prefix(bytes).ok()?.0;
                        Some($body)
                    }};
                }
                match (layout.class, layout.endian) {
                    (Elf64, Little) => from!($raw64<LE>),
                    (Elf64, Big) => from!($raw64<BE>),
                    (Elf32, Little) => from!($raw32<LE>),
                    (Elf32, Big) => from!($raw32<BE>),
                }
            }
        }
    };
}
pub(crate) use decode;

/// A table whose bounds have been checked.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Table<'a, T> {
    pub(crate) input: Input<'a>,
    pub(crate) layout: Layout,
    stride: u32,
    count: u32,
    record: PhantomData<T>,
}

impl<'a, T: Decode + Copy> Table<'a, T> {
    pub(crate) fn empty(layout: Layout) -> Self {
        Self { input: Input::default(), layout, stride: 0, count: 0, record: PhantomData }
    }

    /// The `count` records at `at`, each `stride` bytes after the last.
    #[inline(always)]
    pub(crate) fn parse(
        file: Input<'a>,
        layout: Layout,
        (at, count, stride): (u64, u64, u64),
        what: &'static str,
    ) -> Result<Self, Error> {
        if count == 0 {
            return Ok(Self::empty(layout));
        }
        let input = file.slice(at, count.saturating_mul(stride), what)?;
        let count = u32::try_from(count).map_err(|_| input.invalid(0, "entry count", count))?;
        match u32::try_from(stride) {
            Ok(narrow) if stride >= T::size(layout.class) => {
                Ok(Self { input, layout, stride: narrow, count, record: PhantomData })
            }
            _ => Err(input.invalid(0, "the size of a table's entries", stride).into()),
        }
    }

    /// How far apart the records of a section are. Its `entry_size` may be left as 0.
    pub(crate) fn stride(layout: Layout, entry_size: u64) -> u64 {
        if entry_size == 0 { T::size(layout.class) } else { entry_size }
    }

    /// The records that fill a section.
    #[inline]
    pub(crate) fn filling(
        data: Input<'a>,
        layout: Layout,
        entry_size: u64,
        what: &'static str,
    ) -> Result<Self, Error> {
        let stride = Self::stride(layout, entry_size);
        Self::parse(data, layout, (0, data.len().div_ceil(stride), stride), what)
    }

    #[inline]
    pub(crate) fn len(&self) -> u32 {
        self.count
    }

    #[inline(always)]
    pub(crate) fn get(&self, index: u32) -> Option<T> {
        let at = usize::try_from(u64::from(index) * u64::from(self.stride)).ok()?;
        T::decode(self.layout, self.input.bytes().get(at..)?)
    }

    #[inline(always)]
    pub(crate) fn require(&self, index: u32, what: &'static str) -> Result<T, Error> {
        let kind = ErrorKind::NoSuchIndex { what, index, count: self.count };
        self.get(index).ok_or_else(|| Error::new(self.input.offset(), kind))
    }

    /// Each record, with its index.
    #[inline]
    pub(crate) fn iter(self) -> impl DoubleEndedIterator<Item = (u32, T)> + Clone + use<'a, T> {
        (0..self.count).filter_map(move |index| Some((index, self.get(index)?)))
    }
}
