//! Warps for each SM, as NVIDIA's `cuda_occupancy.h` counts them.

use cubin::{AttributeCode, Cubin, Multiprocessor, Value};
use elf_sections::FileType;

use super::{Limit, Occupancy, threads_in};

/// What the driver keeps of each block's shared memory, from `sm_80`.
const RESERVED_SHARED: u32 = 1024;

/// What the kernels of one cubin have in common.
#[derive(Clone, Copy)]
pub(crate) struct Module {
    hardware: &'static Multiprocessor,
    is_linked: bool,
}

impl Module {
    /// `None` for an architecture whose figures are not known.
    pub(crate) fn of(cubin: &Cubin<'_>) -> Option<Self> {
        let hardware = cubin.sm().ok()?.multiprocessor()?;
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
    hardware: &'static Multiprocessor,
    registers: u32,
    /// As the hardware sets it aside.
    shared_bytes: u32,
    barriers: u32,
    threads: Option<u32>,
}

impl Demand {
    pub(super) fn occupancy(self, threads: Option<u32>) -> Occupancy {
        let sizes =
            match threads.or(self.threads).map(|threads| threads.div_ceil(Multiprocessor::LANES)) {
                Some(warps) => warps..=warps,
                None => 1..=Multiprocessor::MAX_WARPS_PER_BLOCK,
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
        let step = Multiprocessor::REGISTER_STEP;
        let steps = (0..self.registers.div_ceil(step).min(32)).rev();
        let fitting = steps.map(|steps| steps * step).find(|&it| best(it).0 > waves);
        let excess_registers = fitting.map(|fitting| self.registers - fitting);
        Occupancy { waves, limit: Limit::Registers, excess_registers }
    }

    /// The warps that fit when each block has `warps`.
    fn in_blocks_of(self, warps: u32) -> (u32, Limit) {
        let hardware = self.hardware;
        if warps > Multiprocessor::MAX_WARPS_PER_BLOCK {
            return (0, Limit::BlockSize);
        }
        let share = |all: u32, each: u32| all.checked_div(each).unwrap_or(u32::MAX);
        let barriers = if hardware.barriers == 0 { 0 } else { self.barriers };
        let bounds = [
            ((hardware.warps / warps).min(hardware.blocks), Limit::BlockSize),
            (share(hardware.shared_bytes, self.shared_bytes), Limit::Shared),
            (share(hardware.barriers, barriers), Limit::Barriers),
            (hardware.blocks_by_registers(self.registers, warps), Limit::Registers),
        ];
        let (blocks, limit) = bounds.into_iter().min_by_key(|bound| bound.0).unwrap_or(bounds[0]);
        (blocks * warps, if blocks * warps == hardware.warps { Limit::Hardware } else { limit })
    }
}
