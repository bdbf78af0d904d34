//! The relocations of AMDGPU.

use super::LinkErrorKind;

/// A field that waits for an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Relocation {
    /// Where it is in its section.
    pub offset: u64,
    /// What goes there.
    pub kind: RelocationKind,
    /// The index of a symbol, or `None` for the number 0.
    pub symbol: Option<usize>,
    /// What is added to the symbol.
    pub addend: i64,
}

/// The type of a relocation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "LLVM's AMDGPU guide documents them as `R_AMDGPU_*`")]
pub enum RelocationKind {
    Abs32Lo = 1,
    Abs32Hi = 2,
    Abs64 = 3,
    Rel32 = 4,
    Rel64 = 5,
    Abs32 = 6,
    GotPcRel = 7,
    GotPcRel32Lo = 8,
    GotPcRel32Hi = 9,
    Rel32Lo = 10,
    Rel32Hi = 11,
    Rel16 = 14,
}

use RelocationKind::*;

impl RelocationKind {
    /// Whether the field holds a distance from itself.
    pub fn is_relative(self) -> bool {
        !matches!(self, Abs32Lo | Abs32Hi | Abs32 | Abs64)
    }

    pub(super) fn uses_got(self) -> bool {
        matches!(self, GotPcRel | GotPcRel32Lo | GotPcRel32Hi)
    }

    /// The size of the field in bytes.
    pub fn size(self) -> usize {
        match self {
            Rel16 => 2,
            Abs64 | Rel64 => 8,
            _ => 4,
        }
    }

    /// Puts an address, or for a relative kind a distance, into the field at the start of `bytes`.
    pub fn apply(self, value: i64, bytes: &mut [u8]) -> Result<(), LinkErrorKind> {
        let (field, fits) = match self {
            Abs32Hi | Rel32Hi | GotPcRel32Hi => (value >> 32, true),
            Abs32Lo | Rel32Lo | GotPcRel32Lo | Abs64 | Rel64 => (value, true),
            Rel32 | GotPcRel => (value, i32::try_from(value).is_ok()),
            Abs32 => (value, i32::try_from(value).is_ok() || u32::try_from(value).is_ok()),
            Rel16 => (value / 4 - 1, value % 4 == 0 && i16::try_from(value / 4 - 1).is_ok()),
        };
        bytes[..self.size()].copy_from_slice(&field.to_le_bytes()[..self.size()]);
        fits.then_some(()).ok_or(LinkErrorKind::OutOfRange)
    }
}
