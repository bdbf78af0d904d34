//! How many waves of a kernel fit on the hardware at once, and what keeps more from fitting.

pub(crate) mod amd;
pub(crate) mod nvidia;

use crate::Kernel;

/// What keeps a kernel's occupancy from being higher.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Limit {
    /// Nothing: the hardware is full.
    Hardware,
    /// VGPRs and AGPRs, or NVIDIA's registers.
    Registers,
    /// SGPRs.
    ScalarRegisters,
    /// LDS or shared memory.
    Shared,
    /// The named barriers of an SM.
    Barriers,
    /// The block's size: too small for the count of blocks, or too large to fill what is left.
    BlockSize,
}

impl Limit {
    /// The name in lower case.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Hardware => "hardware",
            Self::Registers => "registers",
            Self::ScalarRegisters => "scalar_registers",
            Self::Shared => "shared",
            Self::Barriers => "barriers",
            Self::BlockSize => "block_size",
        }
    }
}

/// What a kernel asks of its processor, besides the size of its blocks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Demand {
    Amd(amd::Demand),
    Nvidia(nvidia::Demand),
}

struct Occupancy {
    waves: u32,
    limit: Limit,
    excess_registers: Option<u32>,
}

impl Kernel<'_> {
    /// The same kernel, with its occupancy for blocks of this many threads. `None` stands for the
    /// size that it states itself, or else for the size that suits it best.
    #[must_use]
    pub fn with_block_size(self, threads: Option<u32>) -> Self {
        let threads = threads.filter(|&threads| threads > 0);
        let Occupancy { waves, limit, excess_registers } = match self.demand {
            Some(Demand::Amd(demand)) => demand.occupancy(threads),
            Some(Demand::Nvidia(demand)) => demand.occupancy(threads),
            None => return self,
        };
        Self { occupancy: Some(waves), occupancy_limit: Some(limit), excess_registers, ..self }
    }
}

/// The count of threads in a block of this shape, unless it is empty or absurd.
pub(crate) fn threads_in(shape: [u32; 3]) -> Option<u32> {
    shape.into_iter().try_fold(1, u32::checked_mul).filter(|&threads| threads > 0)
}
