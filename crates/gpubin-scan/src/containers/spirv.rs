//! SPIR-V modules, which do not state their length.

use gpubin_bytes::{Input, Payload};

use super::{EmbeddedFormat, End, FileFormat, embedded_format};
use crate::error::Fault;
use crate::found::Leaf;
use crate::{Format, images};

const HEADER_SIZE: u64 = 20;

pub(super) const FILE: FileFormat = FileFormat {
    is_head: |head| images::sniff(head) == Format::Spirv,
    open: |file, _, _, found| {
        found.image(file, Payload::raw(file.input()), leaf());
        Ok(())
    },
};

pub(super) const MODULE: EmbeddedFormat = EmbeddedFormat {
    magic: b"\x03\x02\x23\x07",
    is_container: false,
    // Among other data, nothing would tell where it ends.
    is_likely: |_| false,
    open: |region, _, _, found| {
        let size = size_of_module(region.input())?;
        found.image(region, Payload::raw(region.input().take(size)), leaf());
        Ok(End::At(size))
    },
};

pub(super) fn leaf() -> Leaf {
    Leaf::bare(None, Format::Spirv, None)
}

/// Follows the instructions up to padding or to the next image.
fn size_of_module(input: Input<'_>) -> Result<u64, Fault> {
    let mut end = input.slice(0, HEADER_SIZE, "SPIR-V header")?.len();
    while let rest @ [_, _, low, high, ..] = input.skip(end).bytes()
        && let words @ 1.. = u16::from_le_bytes([*low, *high])
        // No instruction starts like a magic, but few are long enough for that to need a look.
        && (words < 0x100 || embedded_format(rest).is_none())
    {
        end += input.slice(end, 4 * u64::from(words), "SPIR-V instruction")?.len();
    }
    Ok(end)
}
