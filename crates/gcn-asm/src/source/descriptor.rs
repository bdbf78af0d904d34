//! A kernel descriptor as the keys of `.amdhsa_kernel`.

use alloc::vec::Vec;

use gfx_target::Processor;
use hsaco::{Input, KernelDescriptor};

use crate::Isa;
use crate::descriptor::{ENTRY_OFFSET, KEYS, SIZE, pack};

/// How the keys start that are written only when they are not 0.
const RARE: [&str; 4] = ["exception_", "user_sgpr_kernarg_preload_", "shared_vgpr", "uses_dynamic"];

#[derive(Clone, Copy, Debug)]
pub(super) struct Descriptor<'a> {
    pub(super) fields: &'a KernelDescriptor,
    bytes: &'a [u8; SIZE],
}

impl<'a> Descriptor<'a> {
    pub(super) fn new(bytes: &'a [u8]) -> Option<Self> {
        let fields = Input::new(bytes).record(0, "kernel descriptor").ok()?;
        Some(Self { fields, bytes: bytes.first_chunk()? })
    }

    /// The keys that give these very bytes, if there are any, without their `.amdhsa_`.
    pub(super) fn keys(&self, isa: Isa, xnack: Option<bool>) -> Option<Vec<(&'static str, i64)>> {
        let (processor, fields) = (isa.processor(), self.fields);
        let mut keys = Vec::with_capacity(KEYS.len());
        for key in KEYS.iter().filter(|key| (key.is_on)(processor)) {
            let value = match (key.bit, key.name) {
                (Some(bit), _) => self.bits(bit, key.width),
                (_, "next_free_vgpr") => fields.allocated_vgprs(processor),
                (_, "next_free_sgpr") => next_free_sgpr(processor, fields),
                (_, "accum_offset") => fields.accum_offset(processor)?,
                (_, "user_sgpr_count") => fields.user_sgpr_count(processor),
                _ => continue,
            };
            if value != 0 || !RARE.iter().any(|start| key.name.starts_with(start)) {
                keys.push((key.name, value.into()));
            }
        }
        let mut expected = *self.bytes;
        expected[ENTRY_OFFSET..][..8].fill(0);
        let is_exact = pack(isa, xnack, &keys).is_ok_and(|bytes| bytes == expected);
        (is_exact && fields.is_wave32() != isa.is_wave64()).then_some(keys)
    }

    /// No key crosses a dword.
    fn bits(&self, first: usize, width: u32) -> u32 {
        let dword = u32::from_le_bytes(self.bytes.as_chunks().0[first / 32]);
        dword >> (first % 32) & u32::MAX >> (32 - width)
    }
}

/// The most SGPRs that fit the kernel's blocks, once an assembler has added those that it reserves.
fn next_free_sgpr(processor: Processor, fields: &KernelDescriptor) -> u32 {
    match fields.allocated_sgprs(processor) {
        None => 106,
        Some(allocated) if processor.version().major < 8 => allocated - 4,
        Some(allocated) => (allocated - 6).min(102),
    }
}
