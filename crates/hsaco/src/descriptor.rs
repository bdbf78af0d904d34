//! What the hardware's dispatcher reads before it starts a kernel.

#![allow(missing_docs, reason = "the fields have the names that LLVM's AMDGPU guide documents")]

use gfx_target::Processor;
use zerocopy::little_endian::{I64, U16, U32, U64};

gpubin_bytes::records! {
    /// The 64 bytes at a kernel's `.kd` symbol, from code object version 3.
    KernelDescriptor {
        group_segment_fixed_size: U32, private_segment_fixed_size: U32, kernarg_size: U32,
        reserved0: [u8; 4], kernel_code_entry_byte_offset: I64, reserved1: [u8; 20],
        compute_pgm_rsrc3: U32, compute_pgm_rsrc1: U32, compute_pgm_rsrc2: U32,
        kernel_code_properties: U16, kernarg_preload: U16, reserved2: [u8; 4],
    }

    /// `amd_kernel_code_t`: the 256 bytes before a kernel's code in version 2.
    KernelCode {
        version_major: U32, version_minor: U32, machine_kind: U16,
        machine_version_major: U16, machine_version_minor: U16, machine_version_stepping: U16,
        kernel_code_entry_byte_offset: I64, reserved0: [u8; 24],
        compute_pgm_rsrc1: U32, compute_pgm_rsrc2: U32, kernel_code_properties: U32,
        workitem_private_segment_byte_size: U32, workgroup_group_segment_byte_size: U32,
        gds_segment_byte_size: U32, kernarg_segment_byte_size: U64, workgroup_fbarrier_count: U32,
        wavefront_sgpr_count: U16, workitem_vgpr_count: U16, reserved1: [u8; 12],
        kernarg_segment_alignment: u8, group_segment_alignment: u8, private_segment_alignment: u8,
        wavefront_size: u8, reserved2: [u8; 152],
    }
}

bitflags::bitflags! {
    /// `kernel_code_properties`: mostly, what the dispatcher puts in the first scalar registers.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Properties: u16 {
        const PRIVATE_SEGMENT_BUFFER = 1 << 0;
        const DISPATCH_PTR = 1 << 1;
        const QUEUE_PTR = 1 << 2;
        const KERNARG_SEGMENT_PTR = 1 << 3;
        const DISPATCH_ID = 1 << 4;
        const FLAT_SCRATCH_INIT = 1 << 5;
        const PRIVATE_SEGMENT_SIZE = 1 << 6;
        const WAVEFRONT_SIZE32 = 1 << 10;
        const USES_DYNAMIC_STACK = 1 << 11;
    }
}

impl KernelDescriptor {
    /// `kernel_code_properties`, with unknown bits kept.
    pub fn properties(&self) -> Properties {
        Properties::from_bits_retain(self.kernel_code_properties.get())
    }

    /// Whether the kernel runs in waves of 32 and not 64.
    pub fn is_wave32(&self) -> bool {
        self.properties().contains(Properties::WAVEFRONT_SIZE32)
    }

    /// How many VGPRs the hardware sets aside, which can be more than the kernel uses.
    pub fn allocated_vgprs(&self, processor: Processor) -> u32 {
        ((self.compute_pgm_rsrc1.get() & 0x3f) + 1) * processor.vgpr_granule(self.is_wave32())
    }

    /// How many SGPRs the hardware sets aside. From gfx10 the number is fixed, and not recorded.
    pub fn allocated_sgprs(&self, processor: Processor) -> Option<u32> {
        let blocks = self.compute_pgm_rsrc1.get() >> 6 & 0xf;
        (processor.version().major < 10).then_some((blocks + 1) * 8)
    }

    /// The index of the first AGPR, where VGPRs and AGPRs share a file.
    pub fn accum_offset(&self, processor: Processor) -> Option<u32> {
        processor.has_unified_agprs().then_some(((self.compute_pgm_rsrc3.get() & 0x3f) + 1) * 4)
    }

    /// How many scalar registers the dispatcher fills with user data.
    pub fn user_sgpr_count(&self, processor: Processor) -> u32 {
        let mask = if processor.is_gfx125() { 0x3f } else { 0x1f };
        self.compute_pgm_rsrc2.get() >> 1 & mask
    }

    /// Whether the kernel is given scratch memory.
    pub fn has_scratch(&self) -> bool {
        self.compute_pgm_rsrc2.get() & 1 != 0
    }

    /// The dwords of the arguments that are loaded into registers before the kernel starts.
    pub fn preloaded_dwords(&self) -> core::ops::Range<u16> {
        let (length, offset) = (self.kernarg_preload.get() & 0x7f, self.kernarg_preload.get() >> 7);
        offset..offset + length
    }
}
