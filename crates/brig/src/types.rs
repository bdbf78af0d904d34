//! Data types and their sizes.

use crate::macros::tags;

tags! {
    /// A data type. An array type is its [element](Self::element) with one more bit set.
    Type(u16) {
        NONE = 0 "", U8 = 1 "u8", U16 = 2 "u16", U32 = 3 "u32", U64 = 4 "u64", S8 = 5 "s8",
        S16 = 6 "s16", S32 = 7 "s32", S64 = 8 "s64", F16 = 9 "f16", F32 = 10 "f32", F64 = 11 "f64",
        B1 = 12 "b1", B8 = 13 "b8", B16 = 14 "b16", B32 = 15 "b32", B64 = 16 "b64",
        B128 = 17 "b128", SAMP = 18 "samp", ROIMG = 19 "roimg", WOIMG = 20 "woimg",
        RWIMG = 21 "rwimg", SIG32 = 22 "sig32", SIG64 = 23 "sig64",
        U8X4 = 0x21 "u8x4", U8X8 = 0x41 "u8x8", U8X16 = 0x61 "u8x16", U16X2 = 0x22 "u16x2",
        U16X4 = 0x42 "u16x4", U16X8 = 0x62 "u16x8", U32X2 = 0x43 "u32x2", U32X4 = 0x63 "u32x4",
        U64X2 = 0x64 "u64x2", S8X4 = 0x25 "s8x4", S8X8 = 0x45 "s8x8", S8X16 = 0x65 "s8x16",
        S16X2 = 0x26 "s16x2", S16X4 = 0x46 "s16x4", S16X8 = 0x66 "s16x8", S32X2 = 0x47 "s32x2",
        S32X4 = 0x67 "s32x4", S64X2 = 0x68 "s64x2", F16X2 = 0x29 "f16x2", F16X4 = 0x49 "f16x4",
        F16X8 = 0x69 "f16x8", F32X2 = 0x4a "f32x2", F32X4 = 0x6a "f32x4", F64X2 = 0x6b "f64x2",
    }
}

const PACKING: u16 = 0x60;
const ARRAY: u16 = 0x80;

impl Type {
    /// Whether it is an array.
    pub const fn is_array(self) -> bool {
        self.0 & ARRAY != 0
    }

    /// The type of an array's elements. Any other type is its own element.
    pub const fn element(self) -> Self {
        Self(self.0 & !ARRAY)
    }

    /// Whether it, or each of its elements, has several lanes, as `u8x4` does.
    pub const fn is_packed(self) -> bool {
        self.0 & PACKING != 0
    }

    /// The type of a packed element's lanes. An element that is not packed is its own lane.
    pub const fn lane(self) -> Self {
        Self(self.element().0 & !PACKING)
    }

    /// The size of one element in bytes, which is also its natural alignment.
    ///
    /// `b1` takes a byte, and every handle takes 8, `sig32` included.
    pub const fn element_size(self) -> Option<u64> {
        Some(match self.element() {
            Self::U8 | Self::S8 | Self::B1 | Self::B8 => 1,
            Self::U16 | Self::S16 | Self::F16 | Self::B16 => 2,
            Self::U32 | Self::S32 | Self::F32 | Self::B32 => 4,
            Self::U64 | Self::S64 | Self::F64 | Self::B64 => 8,
            Self::SAMP | Self::ROIMG | Self::WOIMG | Self::RWIMG | Self::SIG32 | Self::SIG64 => 8,
            Self::B128 => 16,
            packed if packed.is_packed() && packed.name().is_some() => {
                2 << ((packed.0 & PACKING) >> PACKING.trailing_zeros())
            }
            _ => return None,
        })
    }
}
