use crate::Kernel;

/// A resource that is compared, the gravest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Measure {
    /// Spilled vector registers, or a cubin's instructions that spill and refill.
    Spills,
    /// Scratch memory or stack.
    Scratch,
    /// Waves for each SIMD, or warps for each SM.
    Occupancy,
    /// Spilled scalar registers.
    ScalarSpills,
    /// Vector registers.
    Registers,
    /// Accumulation registers.
    AccumRegisters,
    /// LDS or shared memory.
    Shared,
    /// Scalar registers.
    ScalarRegisters,
    /// The size of the code.
    CodeSize,
}

impl Measure {
    /// Each of them, the gravest first.
    pub const ALL: [Self; 9] = [
        Self::Spills,
        Self::Scratch,
        Self::Occupancy,
        Self::ScalarSpills,
        Self::Registers,
        Self::AccumRegisters,
        Self::Shared,
        Self::ScalarRegisters,
        Self::CodeSize,
    ];

    /// Its value for a kernel, if the file records it.
    pub fn of(self, kernel: &Kernel<'_>) -> Option<u64> {
        match self {
            Self::Spills => {
                // An older toolkit records no spills, but without a stack there can be none.
                let has_no_stack = kernel.scratch_bytes.max(kernel.frame_bytes) == Some(0);
                let recorded = kernel.spills.or(kernel.spill_instructions);
                recorded.map(u64::from).or(has_no_stack.then_some(0))
            }
            Self::Scratch => kernel.scratch_bytes,
            Self::Occupancy => kernel.occupancy.map(u64::from),
            Self::ScalarSpills => kernel.scalar_spills.map(u64::from),
            Self::Registers => kernel.registers.map(u64::from),
            Self::AccumRegisters => kernel.accum_registers.map(u64::from),
            Self::Shared => kernel.shared_bytes,
            Self::ScalarRegisters => kernel.scalar_registers.map(u64::from),
            Self::CodeSize => kernel.code_size,
        }
    }

    /// What only one of the builds records has not changed, as far as anyone can tell.
    pub(super) fn worsening(self, old: &Kernel<'_>, new: &Kernel<'_>) -> i64 {
        let Some((old, new)) = self.of(old).zip(self.of(new)) else { return 0 };
        let (from, to) = if self == Self::Occupancy { (new, old) } else { (old, new) };
        to.checked_signed_diff(from).unwrap_or(if to > from { i64::MAX } else { i64::MIN })
    }
}
