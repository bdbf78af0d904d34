use core::fmt;

use crate::occupancy::Demand;
use crate::{Details, Error, Limit};

/// A compiled kernel and its resources, in terms that hold for every vendor.
///
/// A value is `None` where it does not apply to the vendor, or the file does not record it.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Kernel<'a> {
    /// Its name as in the file.
    pub name: &'a [u8],
    /// Its machine code.
    pub code: Option<&'a [u8]>,
    /// The size of its machine code.
    pub code_size: Option<u64>,
    /// Registers for each thread: VGPRs (AGPRs included) or NVIDIA's `REG`.
    pub registers: Option<u32>,
    /// SGPRs.
    pub scalar_registers: Option<u32>,
    /// AGPRs.
    pub accum_registers: Option<u32>,
    /// Static LDS or shared memory.
    pub shared_bytes: Option<u64>,
    /// The private segment or the stack, for each thread.
    pub scratch_bytes: Option<u64>,
    /// Spilled vector registers.
    pub spills: Option<u32>,
    /// Spilled scalar registers.
    pub scalar_spills: Option<u32>,
    /// Instructions that spill or refill a register, which is what a recent cubin records.
    pub spill_instructions: Option<u32>,
    /// The size of its parameters.
    pub param_bytes: Option<u64>,
    /// Waves for each SIMD, or warps for each SM. See [`with_block_size`](Self::with_block_size).
    pub occupancy: Option<u32>,
    /// What keeps its occupancy from being higher.
    pub occupancy_limit: Option<Limit>,
    /// If that is a kind of register, how many of them would have to go for it to rise.
    pub excess_registers: Option<u32>,
    pub(crate) demand: Option<Demand>,
    /// Its own stack frame, which is recorded even where the whole stack is not.
    pub(crate) frame_bytes: Option<u64>,
}

/// Why a kernel is taken to spill, the weakest evidence first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum SpillEvidence {
    /// The file says nothing of spills, but the kernel has a stack. Local arrays need one too.
    Stack,
    /// Instructions are marked as spills or refills.
    Annotations,
    /// The file counts spilled registers.
    Counts,
}

impl SpillEvidence {
    /// The name in lower case.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Stack => "stack",
            Self::Annotations => "annotations",
            Self::Counts => "counts",
        }
    }
}

impl Kernel<'_> {
    /// Its resources alone, which can outlive the image.
    pub fn resources(&self) -> Kernel<'static> {
        Kernel { name: b"", code: None, ..*self }
    }

    /// The best evidence that it spills, or `None` if it does not.
    pub fn spill_evidence(&self) -> Option<SpillEvidence> {
        let counted = self.spills.max(self.scalar_spills);
        let stack = self.scratch_bytes.max(self.frame_bytes);
        match (counted, self.spill_instructions, stack) {
            (Some(1..), _, _) => Some(SpillEvidence::Counts),
            (None, Some(1..), _) => Some(SpillEvidence::Annotations),
            (None, None, Some(1..)) => Some(SpillEvidence::Stack),
            _ => None,
        }
    }
}

/// The means to read all that is known about one kernel, which costs more than its resources do.
#[derive(Clone, Copy)]
pub struct KernelDetails<'a>(pub(crate) &'a dyn Fn() -> Result<Details, Error>);

impl KernelDetails<'_> {
    /// Its arguments and attributes, in its format's own terms.
    pub fn read(self) -> Result<Details, Error> {
        (self.0)()
    }
}

impl fmt::Debug for KernelDetails<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("KernelDetails")
    }
}

impl core::fmt::Debug for Kernel<'_> {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.debug_struct("Kernel")
            .field("name", &gpubin_bytes::quoted(self.name))
            .field("code_size", &self.code_size)
            .field("registers", &self.registers)
            .field("scalar_registers", &self.scalar_registers)
            .field("accum_registers", &self.accum_registers)
            .field("shared_bytes", &self.shared_bytes)
            .field("scratch_bytes", &self.scratch_bytes)
            .field("spills", &self.spills)
            .field("scalar_spills", &self.scalar_spills)
            .field("spill_instructions", &self.spill_instructions)
            .field("param_bytes", &self.param_bytes)
            .field("occupancy", &self.occupancy)
            .field("occupancy_limit", &self.occupancy_limit)
            .field("excess_registers", &self.excess_registers)
            .finish_non_exhaustive()
    }
}
