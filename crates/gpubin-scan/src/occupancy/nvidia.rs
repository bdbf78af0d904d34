//! Warps for each SM, as NVIDIA's `cuda_occupancy.h` counts them.

use cubin::{AttributeCode, Cubin, Value};
use elf_sections::FileType;

use super::{Limit, Occupancy, threads_in};

const LANES: u32 = 32;
const MOST_WARPS_PER_BLOCK: u32 = 32;
/// A thread's registers are given out in steps of this many.
const REGISTER_STEP: u32 = 8;
/// What the driver keeps of each block's shared memory, from `sm_80`.
const RESERVED_SHARED: u32 = 1024;

/// One streaming multiprocessor.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Hardware {
    sm: u32,
    warps: u32,
    blocks: u32,
    shared_kib: u32,
    /// In units of 1,024.
    registers: u32,
    registers_per_block: u32,
    /// Only from `sm_90` can these run out.
    barriers: u32,
}

const fn row(sm: u32, [warps, blocks, shared_kib]: [u32; 3], barriers: u32) -> Hardware {
    Hardware { sm, warps, blocks, shared_kib, registers: 64, registers_per_block: 64, barriers }
}

#[rustfmt::skip]
static HARDWARE: &[Hardware] = &[
    //  sm   warps blocks shared  barriers
    row(30,  [64, 16, 48],  0),
    Hardware { registers_per_block: 32, ..row(32, [64, 16, 48], 0) },
    row(35,  [64, 16, 48],  0),
    Hardware { registers: 128, ..row(37, [64, 16, 112], 0) },
    row(50,  [64, 32, 64],  0),
    row(52,  [64, 32, 96],  0),
    Hardware { registers_per_block: 32, ..row(53, [64, 32, 64], 0) },
    row(60,  [64, 32, 64],  0),
    row(61,  [64, 32, 96],  0),
    Hardware { registers_per_block: 32, ..row(62, [64, 32, 64], 0) },
    row(70,  [64, 32, 96],  0),
    row(72,  [64, 32, 96],  0),
    row(75,  [32, 16, 64],  0),
    row(80,  [64, 32, 164], 0),
    row(86,  [48, 16, 100], 0),
    row(87,  [48, 16, 164], 0),
    row(88,  [48, 16, 100], 0),
    row(89,  [48, 24, 100], 0),
    row(90,  [64, 32, 228], 64),
    row(100, [64, 32, 228], 64),
    row(101, [48, 24, 228], 24),
    row(103, [64, 32, 228], 32),
    row(107, [32, 16, 228], 16),
    row(110, [48, 24, 228], 24),
    row(120, [48, 24, 100], 24),
    row(121, [48, 24, 100], 24),
];

/// What the kernels of one cubin have in common.
#[derive(Clone, Copy)]
pub(crate) struct Module {
    hardware: &'static Hardware,
    is_linked: bool,
}

impl Module {
    /// `None` for an architecture whose figures are not known.
    pub(crate) fn of(cubin: &Cubin<'_>) -> Option<Self> {
        let sm = cubin.sm().ok()?.number;
        let hardware = HARDWARE.iter().find(|hardware| hardware.sm == sm)?;
        Some(Self { hardware, is_linked: cubin.elf().header().kind != FileType::REL })
    }

    pub(crate) fn demand(self, kernel: &cubin::Kernel<'_>) -> Option<Demand> {
        let Self { hardware, is_linked } = self;
        let own = u32::try_from(kernel.shared_bytes()).ok()?;
        let shared_bytes = match hardware.sm {
            ..80 => own.checked_next_multiple_of(256)?,
            // The section's size has the reserved bytes in it.
            90.. if is_linked => own.max(RESERVED_SHARED).checked_next_multiple_of(128)?,
            _ => own.checked_add(RESERVED_SHARED)?.checked_next_multiple_of(128)?,
        };
        let is_bound = |code| matches!(code, AttributeCode::REQNTID | AttributeCode::MAX_THREADS);
        let bounds = kernel.attributes().flatten().filter(|attribute| is_bound(attribute.code));
        let threads = bounds.filter_map(|attribute| match attribute.value() {
            Value::Dimensions(shape) => threads_in(shape),
            _ => None,
        });
        let (registers, barriers) = (kernel.registers()?.min(1 << 16), kernel.barriers());
        Some(Demand { hardware, registers, shared_bytes, barriers, threads: threads.min() })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Demand {
    hardware: &'static Hardware,
    registers: u32,
    /// As the hardware sets it aside.
    shared_bytes: u32,
    barriers: u32,
    threads: Option<u32>,
}

impl Demand {
    pub(super) fn occupancy(self, threads: Option<u32>) -> Occupancy {
        let sizes = match threads.or(self.threads).map(|threads| threads.div_ceil(LANES)) {
            Some(warps) => warps..=warps,
            None => 1..=MOST_WARPS_PER_BLOCK,
        };
        let best = |registers| {
            let each = sizes.clone().map(|warps| Self { registers, ..self }.in_blocks_of(warps));
            // Where the size is free, it is not to blame if an equally good one has another limit.
            let best = each.max_by_key(|&(warps, limit)| (warps, limit != Limit::BlockSize));
            best.unwrap_or((0, Limit::BlockSize))
        };
        let (waves, limit) = best(self.registers);
        if limit == Limit::Hardware || best(0).0 == waves {
            return Occupancy { waves, limit, excess_registers: None };
        }
        let steps = (0..self.registers.div_ceil(REGISTER_STEP).min(32)).rev();
        let fitting = steps.map(|steps| steps * REGISTER_STEP).find(|&it| best(it).0 > waves);
        let excess_registers = fitting.map(|fitting| self.registers - fitting);
        Occupancy { waves, limit: Limit::Registers, excess_registers }
    }

    /// The warps that fit when each block has `warps`.
    fn in_blocks_of(self, warps: u32) -> (u32, Limit) {
        let hardware = self.hardware;
        if warps > MOST_WARPS_PER_BLOCK {
            return (0, Limit::BlockSize);
        }
        let share = |all: u32, each: u32| all.checked_div(each).unwrap_or(u32::MAX);
        let per_warp = self.registers.next_multiple_of(REGISTER_STEP) * LANES;
        // Each partition of an SM has its own registers, and a block must fit in four of them.
        let partitions = if hardware.sm == 60 { 2 } else { 4 };
        let fits = per_warp * warps.next_multiple_of(4) <= hardware.registers_per_block << 10;
        let by_registers = match share((hardware.registers << 10) / partitions, per_warp) {
            per_partition if fits => per_partition.saturating_mul(partitions) / warps,
            _ => 0,
        };
        let barriers = if hardware.barriers == 0 { 0 } else { self.barriers };
        let bounds = [
            ((hardware.warps / warps).min(hardware.blocks), Limit::BlockSize),
            (share(hardware.shared_kib << 10, self.shared_bytes), Limit::Shared),
            (share(hardware.barriers, barriers), Limit::Barriers),
            (by_registers, Limit::Registers),
        ];
        let (blocks, limit) = bounds.into_iter().min_by_key(|bound| bound.0).unwrap_or(bounds[0]);
        (blocks * warps, if blocks * warps == hardware.warps { Limit::Hardware } else { limit })
    }
}
