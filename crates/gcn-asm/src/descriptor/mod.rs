//! The keys of `.amdhsa_kernel`, and where each lies in a kernel descriptor.

use gfx_target::Processor;
use hsaco::KernelDescriptor;

mod pack;

#[cfg(feature = "assembler")]
pub(crate) use pack::extra_sgprs;
pub(crate) use pack::pack;

pub(crate) const SIZE: usize = size_of::<KernelDescriptor>();
/// Where the distance to the kernel's code is.
pub(crate) const ENTRY_OFFSET: usize =
    core::mem::offset_of!(KernelDescriptor, kernel_code_entry_byte_offset);

macro_rules! bit_of {
    ($field:ident) => {
        8 * core::mem::offset_of!(KernelDescriptor, $field)
    };
}

const RSRC3: usize = bit_of!(compute_pgm_rsrc3);
const RSRC1: usize = bit_of!(compute_pgm_rsrc1);
const RSRC2: usize = bit_of!(compute_pgm_rsrc2);
const PROPERTIES: usize = bit_of!(kernel_code_properties);
const PRELOAD: usize = bit_of!(kernarg_preload);
const DERIVED: usize = usize::MAX;

pub(crate) struct Key {
    /// Without `.amdhsa_`.
    pub(crate) name: &'static str,
    /// Its first bit. A key without one only goes into the working out of other fields.
    pub(crate) bit: Option<usize>,
    pub(crate) width: u32,
    pub(crate) is_on: fn(Processor) -> bool,
}

const fn key(name: &'static str, bit: usize, width: u32, is_on: fn(Processor) -> bool) -> Key {
    Key { name, bit: if bit == DERIVED { None } else { Some(bit) }, width, is_on }
}

fn all(_: Processor) -> bool {
    true
}

fn since<const MAJOR: u8>(it: Processor) -> bool {
    it.version().major >= MAJOR
}

fn before<const MAJOR: u8>(it: Processor) -> bool {
    it.version().major < MAJOR
}

fn sets_up_scratch(it: Processor) -> bool {
    !it.has_architected_scratch()
}

fn preloads(it: Processor) -> bool {
    it.has_unified_agprs() || it.is_gfx125()
}

#[rustfmt::skip]
pub(crate) const KEYS: &[Key] = &[
    key("group_segment_fixed_size",   bit_of!(group_segment_fixed_size),   32, all),
    key("private_segment_fixed_size", bit_of!(private_segment_fixed_size), 32, all),
    key("kernarg_size",               bit_of!(kernarg_size),               32, all),

    key("next_free_vgpr",       DERIVED, 32, all),
    key("next_free_sgpr",       DERIVED, 32, all),
    key("accum_offset",         DERIVED, 32, Processor::has_unified_agprs),
    key("reserve_vcc",          DERIVED, 1,  all),
    key("reserve_flat_scratch", DERIVED, 1,  |it| since::<7>(it) && sets_up_scratch(it)),
    key("reserve_xnack_mask",   DERIVED, 1,  since::<8>),
    key("user_sgpr_count",      DERIVED, 6,  all),

    key("shared_vgpr_count",   RSRC3,      4, |it| since::<10>(it) && before::<12>(it)),
    key("inst_pref_size",      RSRC3 + 4,  6, |it| it.version().major == 11),
    key("inst_pref_size",      RSRC3 + 4,  8, since::<12>),
    key("named_barrier_count", RSRC3 + 14, 3, Processor::is_gfx125),
    key("tg_split",            RSRC3 + 16, 1, Processor::has_unified_agprs),

    key("float_round_mode_32",      RSRC1 + 12, 2, all),
    key("float_round_mode_16_64",   RSRC1 + 14, 2, all),
    key("float_denorm_mode_32",     RSRC1 + 16, 2, all),
    key("float_denorm_mode_16_64",  RSRC1 + 18, 2, all),
    key("dx10_clamp",               RSRC1 + 21, 1, before::<12>),
    key("round_robin_scheduling",   RSRC1 + 21, 1, since::<12>),
    key("ieee_mode",                RSRC1 + 23, 1, before::<12>),
    key("fp16_overflow",            RSRC1 + 26, 1, since::<9>),
    key("workgroup_processor_mode", RSRC1 + 29, 1, |it| since::<10>(it) && !it.is_gfx125()),
    key("memory_ordered",           RSRC1 + 30, 1, since::<10>),
    key("forward_progress",         RSRC1 + 31, 1, since::<10>),

    key("system_sgpr_private_segment_wavefront_offset", RSRC2, 1, sets_up_scratch),
    key("enable_private_segment",       RSRC2,      1, Processor::has_architected_scratch),
    key("system_sgpr_workgroup_id_x",   RSRC2 + 7,  1, all),
    key("system_sgpr_workgroup_id_y",   RSRC2 + 8,  1, all),
    key("system_sgpr_workgroup_id_z",   RSRC2 + 9,  1, all),
    key("system_sgpr_workgroup_info",   RSRC2 + 10, 1, all),
    key("system_vgpr_workitem_id",      RSRC2 + 11, 2, all),
    key("exception_fp_ieee_invalid_op", RSRC2 + 24, 1, all),
    key("exception_fp_denorm_src",      RSRC2 + 25, 1, all),
    key("exception_fp_ieee_div_zero",   RSRC2 + 26, 1, all),
    key("exception_fp_ieee_overflow",   RSRC2 + 27, 1, all),
    key("exception_fp_ieee_underflow",  RSRC2 + 28, 1, all),
    key("exception_fp_ieee_inexact",    RSRC2 + 29, 1, all),
    key("exception_int_div_zero",       RSRC2 + 30, 1, all),

    key("user_sgpr_private_segment_buffer", PROPERTIES,      1, sets_up_scratch),
    key("user_sgpr_dispatch_ptr",           PROPERTIES + 1,  1, all),
    key("user_sgpr_queue_ptr",              PROPERTIES + 2,  1, all),
    key("user_sgpr_kernarg_segment_ptr",    PROPERTIES + 3,  1, all),
    key("user_sgpr_dispatch_id",            PROPERTIES + 4,  1, all),
    key("user_sgpr_flat_scratch_init",      PROPERTIES + 5,  1, sets_up_scratch),
    key("user_sgpr_private_segment_size",   PROPERTIES + 6,  1, all),
    key("wavefront_size32",                 PROPERTIES + 10, 1, since::<10>),
    key("uses_dynamic_stack",               PROPERTIES + 11, 1, all),
    key("user_sgpr_kernarg_preload_length", PRELOAD,         7, preloads),
    key("user_sgpr_kernarg_preload_offset", PRELOAD + 7,     9, preloads),
];

/// The keys that are not 0 unless they are given.
const DEFAULTS: [(&str, i64); 9] = [
    ("reserve_vcc", 1),
    ("reserve_flat_scratch", 1),
    ("float_denorm_mode_16_64", 3),
    ("dx10_clamp", 1),
    ("ieee_mode", 1),
    ("workgroup_processor_mode", 1),
    ("memory_ordered", 1),
    ("forward_progress", 1),
    ("system_sgpr_workgroup_id_x", 1),
];
