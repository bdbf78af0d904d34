//! Waves for each SIMD, as clang counts them.

use hsaco::{Descriptor, Processor};

use super::{Limit, Occupancy, threads_in};

const MAX_THREADS: u32 = 1024;
/// The bit of `compute_pgm_rsrc1` that lets a workgroup use both halves of a workgroup processor.
const WGP_MODE: u32 = 1 << 29;
/// The processors whose vector register file is half as large again.
const LARGE_FILES: [&str; 6] =
    ["gfx1100", "gfx1101", "gfx1151", "gfx1200", "gfx1201", "gfx12-generic"];

/// The hardware that the waves of one workgroup share: a compute unit or a workgroup processor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Hardware {
    simds: u8,
    waves_per_simd: u8,
    barriers: u8,
    lanes: u8,
    vgprs: u16,
    vgpr_granule: u16,
    shared_kib: u16,
    /// The most SGPRs for the highest occupancy, and then for each wave less.
    sgpr_steps: &'static [u32],
}

impl Hardware {
    /// `None` for a processor whose figures are not public.
    fn of(processor: Processor, is_wave32: bool, is_wgp_mode: bool) -> Option<Self> {
        let version = processor.version();
        let gcn = Self {
            simds: 4,
            waves_per_simd: 10,
            barriers: 16,
            lanes: 64,
            vgprs: 256,
            vgpr_granule: 4,
            shared_kib: 64,
            sgpr_steps: &[80, 88, 100],
        };
        let cdna2 = Self { waves_per_simd: 8, vgprs: 512, vgpr_granule: 8, ..gcn };
        let halves = 1 + u8::from(is_wgp_mode);
        // A wave of 64 takes two registers of 32 lanes for each of its own.
        let rdna = |waves_per_simd, vgprs: u16, granule: u16| Self {
            simds: 2 * halves,
            waves_per_simd,
            barriers: 16 * halves,
            lanes: if is_wave32 { 32 } else { 64 },
            vgprs: if is_wave32 { vgprs } else { vgprs / 2 },
            vgpr_granule: if is_wave32 { granule } else { granule / 2 },
            shared_kib: 64 * u16::from(halves),
            sgpr_steps: &[],
        };
        Some(match (version.major, version.minor) {
            (6, _) => Self { shared_kib: 32, sgpr_steps: &[48, 56, 64, 72, 80], ..gcn },
            (7, _) => Self { sgpr_steps: &[48, 56, 64, 72, 80], ..gcn },
            (9, 5) => Self { shared_kib: 160, ..cdna2 },
            (9, _) if processor.has_unified_agprs() => cdna2,
            (8 | 9, _) => gcn,
            (10, 1) => rdna(20, 1024, 8),
            _ if LARGE_FILES.contains(&processor.name()) => rdna(16, 1536, 24),
            (10, 3) | (11, 0 | 5) => rdna(16, 1024, 16),
            (12, 5) => Self { simds: 4, barriers: 16, shared_kib: 320, ..rdna(16, 1024, 16) },
            _ => return None,
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Demand {
    hardware: Hardware,
    used_vgprs: u32,
    /// What the dispatcher sets aside, which `amdgpu_waves_per_eu` raises above what is used.
    reserved_vgprs: u32,
    sgprs: u32,
    shared_bytes: u32,
    required_threads: Option<u32>,
    most_threads: u32,
}

impl Demand {
    pub(crate) fn of(kernel: &hsaco::Kernel<'_>, processor: Processor) -> Option<Self> {
        let metadata = kernel.metadata();
        let (reserved_vgprs, is_wave32, is_wgp_mode) = match kernel.descriptor() {
            Some(Descriptor::Current(it)) => (
                it.allocated_vgprs(processor),
                it.is_wave32(),
                it.compute_pgm_rsrc1.get() & WGP_MODE != 0,
            ),
            _ => (
                metadata.vgpr_count?,
                metadata.wavefront_size == Some(32),
                metadata.workgroup_processor_mode.unwrap_or(true),
            ),
        };
        Some(Self {
            hardware: Hardware::of(processor, is_wave32, is_wgp_mode)?,
            used_vgprs: metadata.vgpr_count.unwrap_or(reserved_vgprs),
            reserved_vgprs,
            sgprs: metadata.sgpr_count.unwrap_or(0),
            shared_bytes: metadata.group_segment_fixed_size?.try_into().ok()?,
            required_threads: metadata.reqd_workgroup_size.and_then(threads_in),
            most_threads: metadata.max_flat_workgroup_size.unwrap_or(MAX_THREADS).max(1),
        })
    }

    #[cfg(all(feature = "disasm", feature = "survey"))]
    pub(crate) fn is_wave64(self) -> bool {
        self.hardware.lanes == 64
    }

    pub(super) fn occupancy(self, threads: Option<u32>) -> Occupancy {
        let Hardware { vgprs, vgpr_granule, sgpr_steps, .. } = self.hardware;
        let (vgprs, granule) = (u32::from(vgprs), u32::from(vgpr_granule));
        let most = u32::from(self.hardware.waves_per_simd);
        let threads = threads.or(self.required_threads);

        let by_groups = self.by_groups(threads).min(most);
        let by_vgprs = (vgprs / granule / self.reserved_vgprs.div_ceil(granule).max(1)).max(1);
        let sgpr_step = sgpr_steps.partition_point(|&step| step < self.sgprs);
        let by_sgprs = 10 - sgpr_step as u32;
        let by_sgprs = if sgpr_step == 0 { most } else { by_sgprs };
        let waves = by_groups.min(by_vgprs).min(by_sgprs);

        let (limit, excess) = if waves == most {
            (Limit::Hardware, None)
        } else if waves == by_groups {
            let without_shared = Self { shared_bytes: 0, ..self }.by_groups(threads);
            (if without_shared > waves { Limit::Shared } else { Limit::BlockSize }, None)
        } else if waves == by_vgprs {
            let fitting = vgprs / (waves + 1) / granule * granule;
            (Limit::Registers, self.used_vgprs.checked_sub(fitting).filter(|_| by_sgprs > waves))
        } else {
            (Limit::ScalarRegisters, Some(self.sgprs - sgpr_steps[sgpr_step - 1]))
        };
        Occupancy { waves, limit, excess_registers: excess.filter(|&count| count > 0) }
    }

    /// The waves on the fullest SIMD, if registers were free.
    fn by_groups(self, threads: Option<u32>) -> u32 {
        let Hardware { simds, waves_per_simd, barriers, lanes, shared_kib, .. } = self.hardware;
        let slots = u32::from(simds) * u32::from(waves_per_simd);
        let by_shared = (u32::from(shared_kib) << 10) / self.shared_bytes.max(1);
        let waves_in = |threads: u32| threads.div_ceil(lanes.into());
        // A group of one wave needs no barrier.
        let groups_of = |waves: u32| match waves {
            1 => slots.min(by_shared),
            _ => (slots / waves).min(barriers.into()).min(by_shared),
        };
        let largest = waves_in(threads.unwrap_or(self.most_threads));
        let (of_largest, smallest_groups) = (largest * groups_of(largest), groups_of(1));
        let waves = match threads {
            Some(MAX_THREADS..) if largest > waves_in(MAX_THREADS) => 0,
            // Smaller groups than the largest are allowed, and may fill more slots.
            None if smallest_groups > of_largest => {
                smallest_groups * (slots / smallest_groups).min(largest)
            }
            _ => of_largest,
        };
        waves.div_ceil(simds.into())
    }
}
