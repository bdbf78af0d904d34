//! A kernel descriptor as the keys of `.amdhsa_kernel`.

use alloc::vec::Vec;

use crate::Isa;
use crate::isa::Generation::{Gfx8, Gfx9, Gfx10, Gfx11, Gfx12, Gfx125};

pub(super) const SIZE: u64 = 64;
pub(super) const ENTRY_OFFSET_AT: u64 = 16;

// Indices of dwords.
const ENTRY: usize = 4;
const RSRC3: usize = 11;
const RSRC1: usize = 12;
const RSRC2: usize = 13;
const PROPERTIES: usize = 14;

const EXCEPTIONS: [&str; 7] = [
    "exception_fp_ieee_invalid_op",
    "exception_fp_denorm_src",
    "exception_fp_ieee_div_zero",
    "exception_fp_ieee_overflow",
    "exception_fp_ieee_underflow",
    "exception_fp_ieee_inexact",
    "exception_int_div_zero",
];

/// The dwords of a descriptor.
#[derive(Clone, Copy, Debug)]
pub(super) struct Descriptor([u32; 16]);

/// Keys without their `.amdhsa_`, and their values.
type Keys = Vec<(&'static str, u32)>;

/// The bits that no key stands for yet, and the keys so far.
struct Fields(Descriptor, Keys);

impl Fields {
    fn take(&mut self, dword: usize, first: u32, width: u32) -> u32 {
        let (dword, mask) = (&mut self.0.0[dword], u32::MAX >> (32 - width) << first);
        let value = (*dword & mask) >> first;
        *dword &= !mask;
        value
    }

    fn key(
        &mut self,
        exists: bool,
        name: &'static str,
        dword: usize,
        first: u32,
        width: u32,
    ) -> u32 {
        if !exists {
            return 0;
        }
        let value = self.take(dword, first, width);
        self.1.push((name, value));
        value
    }
}

impl Descriptor {
    pub(super) fn new(bytes: &[u8]) -> Option<Self> {
        let dwords: [[u8; 4]; 16] = bytes.as_chunks().0.try_into().ok()?;
        Some(Self(dwords.map(u32::from_le_bytes)))
    }

    pub(super) fn entry(&self, address: u64) -> u64 {
        address.wrapping_add(u64::from(self.0[ENTRY + 1]) << 32 | u64::from(self.0[ENTRY]))
    }

    pub(super) fn is_wave64(&self) -> bool {
        self.0[PROPERTIES] >> 10 & 1 == 0
    }

    pub(super) fn preloads_arguments(&self) -> bool {
        self.0[PROPERTIES] >> 16 & 0x7f != 0
    }

    /// The keys that give these very bytes, if there are any.
    pub(super) fn keys(&self, isa: Isa, version: u32) -> Option<Keys> {
        let since = |generation| isa.generation >= generation;
        let has_scratch_sgprs = !isa.is_cdna3() && !since(Gfx11);
        let mut it = Fields(*self, Vec::with_capacity(48));
        it.0.0[ENTRY..ENTRY + 2].fill(0);
        it.key(true, "group_segment_fixed_size", 0, 0, 32);
        it.key(true, "private_segment_fixed_size", 1, 0, 32);
        let kernarg_size = it.key(true, "kernarg_size", 2, 0, 32);

        let user_sgprs = it.key(true, "user_sgpr_count", RSRC2, 1, 5 + u32::from(since(Gfx125)));
        let mut implied = 0;
        for (bit, (exists, name, sgprs)) in (0..).zip([
            (has_scratch_sgprs, "user_sgpr_private_segment_buffer", 4),
            (true, "user_sgpr_dispatch_ptr", 2),
            (true, "user_sgpr_queue_ptr", 2),
            (true, "user_sgpr_kernarg_segment_ptr", 2),
            (true, "user_sgpr_dispatch_id", 2),
            (has_scratch_sgprs, "user_sgpr_flat_scratch_init", 2),
            (true, "user_sgpr_private_segment_size", 1),
        ]) {
            implied += sgprs * it.key(exists, name, PROPERTIES, bit, 1);
        }
        let preloads = self.preloads_arguments() && (isa.is_cdna2() || since(Gfx125));
        let length = it.key(preloads, "user_sgpr_kernarg_preload_length", PROPERTIES, 16, 7);
        let offset = it.key(preloads, "user_sgpr_kernarg_preload_offset", PROPERTIES, 23, 9);
        it.key(since(Gfx10), "wavefront_size32", PROPERTIES, 10, 1);
        it.key(version >= 5, "uses_dynamic_stack", PROPERTIES, 11, 1);

        it.key(has_scratch_sgprs, "system_sgpr_private_segment_wavefront_offset", RSRC2, 0, 1);
        it.key(!has_scratch_sgprs, "enable_private_segment", RSRC2, 0, 1);
        it.key(true, "system_sgpr_workgroup_id_x", RSRC2, 7, 1);
        it.key(true, "system_sgpr_workgroup_id_y", RSRC2, 8, 1);
        it.key(true, "system_sgpr_workgroup_id_z", RSRC2, 9, 1);
        it.key(true, "system_sgpr_workgroup_info", RSRC2, 10, 1);
        it.key(true, "system_vgpr_workitem_id", RSRC2, 11, 2);

        let vgprs = (it.take(RSRC1, 0, 6) + 1) * isa.processor().vgpr_granule(!isa.is_wave64());
        let sgprs = next_free_sgpr(isa, it.take(RSRC1, 6, 4))?;
        it.1.extend([("next_free_vgpr", vgprs), ("next_free_sgpr", sgprs)]);
        if isa.is_cdna2() {
            let accum_offset = Some(4 * (it.take(RSRC3, 0, 6) + 1)).filter(|&it| it <= vgprs)?;
            it.1.push(("accum_offset", accum_offset));
        }
        it.key(isa.is_cdna2(), "tg_split", RSRC3, 16, 1);
        it.key(since(Gfx11), "inst_pref_size", RSRC3, 4, if since(Gfx12) { 8 } else { 6 });
        it.key(since(Gfx125), "named_barrier_count", RSRC3, 14, 3);

        it.key(true, "float_round_mode_32", RSRC1, 12, 2);
        it.key(true, "float_round_mode_16_64", RSRC1, 14, 2);
        it.key(true, "float_denorm_mode_32", RSRC1, 16, 2);
        it.key(true, "float_denorm_mode_16_64", RSRC1, 18, 2);
        it.key(!since(Gfx12), "dx10_clamp", RSRC1, 21, 1);
        it.key(!since(Gfx12), "ieee_mode", RSRC1, 23, 1);
        it.key(since(Gfx12), "round_robin_scheduling", RSRC1, 21, 1);
        it.key(since(Gfx9), "fp16_overflow", RSRC1, 26, 1);
        it.key(since(Gfx10) && !since(Gfx125), "workgroup_processor_mode", RSRC1, 29, 1);
        it.key(since(Gfx10), "memory_ordered", RSRC1, 30, 1);
        it.key(since(Gfx10), "forward_progress", RSRC1, 31, 1);
        for (bit, name) in (24..).zip(EXCEPTIONS) {
            it.key(self.0[RSRC2] >> bit & 1 != 0, name, RSRC2, bit, 1);
        }

        let most_user_sgprs = if since(Gfx125) { 32 } else { 16 };
        let is_accepted = self.is_wave64() == isa.is_wave64()
            && (implied + length..=most_user_sgprs).contains(&user_sgprs)
            && (kernarg_size == 0 || 4 * (length + offset) <= kernarg_size);
        (is_accepted && it.0.0 == [0; 16]).then_some(it.1)
    }
}

/// The most SGPRs that give this field, once an assembler has added those that it reserves.
fn next_free_sgpr(isa: Isa, field: u32) -> Option<u32> {
    let allocated = 8 * (field + 1);
    match isa.generation {
        // These two always get 96, because of a fault in how they set SGPRs up.
        _ if matches!(isa.processor().name(), "gfx802" | "gfx805") => {
            (allocated == 96).then_some(90)
        }
        Gfx8 | Gfx9 => (allocated <= 112).then_some((allocated - 6).min(102)),
        Gfx10 | Gfx11 | Gfx12 | Gfx125 => (field == 0).then_some(106),
        _ => (allocated <= 104).then_some(allocated - 4),
    }
}
