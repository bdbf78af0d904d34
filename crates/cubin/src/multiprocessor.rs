//! What one streaming multiprocessor of each architecture has to share out.

use crate::Sm;

/// The resources of one streaming multiprocessor, as NVIDIA's `cuda_occupancy.h` has them.
#[derive(Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Multiprocessor {
    /// The number of its architecture.
    pub sm: u32,
    /// How many warps it holds at once.
    pub warps: u32,
    /// How many blocks it holds at once.
    pub blocks: u32,
    /// Its shared memory.
    pub shared_bytes: u32,
    /// Its registers.
    pub registers: u32,
    /// The most of those that one block may have.
    pub registers_per_block: u32,
    /// Its named barriers, or 0 before `sm_90`, where they cannot run out.
    pub barriers: u32,
}

const fn row(sm: u32, [warps, blocks, shared_kib]: [u32; 3], barriers: u32) -> Multiprocessor {
    let (shared_bytes, registers, registers_per_block) = (shared_kib << 10, 64 << 10, 64 << 10);
    Multiprocessor { sm, warps, blocks, shared_bytes, registers, registers_per_block, barriers }
}

#[rustfmt::skip]
static ALL: &[Multiprocessor] = &[
    //  sm   warps blocks shared  barriers
    row(30,  [64, 16, 48],  0),
    Multiprocessor { registers_per_block: 32 << 10, ..row(32, [64, 16, 48], 0) },
    row(35,  [64, 16, 48],  0),
    Multiprocessor { registers: 128 << 10, ..row(37, [64, 16, 112], 0) },
    row(50,  [64, 32, 64],  0),
    row(52,  [64, 32, 96],  0),
    Multiprocessor { registers_per_block: 32 << 10, ..row(53, [64, 32, 64], 0) },
    row(60,  [64, 32, 64],  0),
    row(61,  [64, 32, 96],  0),
    Multiprocessor { registers_per_block: 32 << 10, ..row(62, [64, 32, 64], 0) },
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

impl Multiprocessor {
    /// The threads of a warp.
    pub const LANES: u32 = 32;
    /// The most warps in a block.
    pub const MAX_WARPS_PER_BLOCK: u32 = 32;
    /// A thread's registers are given out in steps of this many.
    pub const REGISTER_STEP: u32 = 8;

    /// How many blocks of `warps` its registers have room for, if each thread takes `registers`.
    pub fn blocks_by_registers(&self, registers: u32, warps: u32) -> u32 {
        let per_warp = u64::from(registers).next_multiple_of(Self::REGISTER_STEP.into())
            * u64::from(Self::LANES);
        // Each partition has its own registers, and a block must fit in four of them.
        let partitions = if self.sm == 60 { 2 } else { 4 };
        let per_block = per_warp.saturating_mul(u64::from(warps).next_multiple_of(4));
        if per_block > self.registers_per_block.into() {
            return 0;
        }
        let per_partition = (self.registers / partitions).checked_div(per_warp as u32);
        per_partition.and_then(|it| (it * partitions).checked_div(warps)).unwrap_or(u32::MAX)
    }

    /// The most threads that a block can have, if each takes `registers`.
    pub fn largest_block(&self, registers: u32) -> u32 {
        let fits = |&warps: &u32| self.blocks_by_registers(registers, warps) > 0;
        (1..=Self::MAX_WARPS_PER_BLOCK).rfind(fits).unwrap_or(0) * Self::LANES
    }
}

impl Sm {
    /// The resources of this architecture, if they are known.
    pub fn multiprocessor(self) -> Option<&'static Multiprocessor> {
        ALL.iter().find(|it| it.sm == self.number)
    }

    /// Whether NVIDIA has such an architecture, as far as this release knows.
    pub fn is_known(self) -> bool {
        let first = match self.suffix {
            Some(crate::Suffix::Architecture) => 90,
            Some(crate::Suffix::Family) => 100,
            None => 0,
        };
        let is_fermi = matches!(self.number, 20 | 21);
        self.number >= first && (is_fermi || self.multiprocessor().is_some())
    }
}

/// What is assumed of an architecture that is not known.
#[cfg(feature = "alloc")]
pub(crate) static USUAL: Multiprocessor = row(0, [64, 32, 228], 64);
