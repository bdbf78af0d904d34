//! A kernel as a row for people.

use std::fmt::{self, Display};
use std::sync::Arc;

use gpubin::{Image, Kernel, Limit, SpillEvidence};

use super::Args;
use crate::output::table::{Kind, Row};

pub(super) fn columns(args: &Args) -> [(&'static str, Kind); 12] {
    [
        ("ID", Kind::Number),
        ("TARGET", Kind::Text),
        ("REGS", Kind::Number),
        ("SGPR", Kind::Number),
        ("AGPR", Kind::Number),
        ("SHARED", Kind::Number),
        ("SCRATCH", Kind::Number),
        ("SPILLS", Kind::Warning),
        ("OCC", Kind::Number),
        ("LIMIT", Kind::Text),
        ("CODE", Kind::Number),
        ("KERNEL", if args.mangled { Kind::Text } else { Kind::Name }),
    ]
}

pub(super) fn row(image: &Image, kernel: &Kernel<'_>, name: &Arc<str>) -> Row {
    let spills = match (kernel.spill_evidence(), kernel.spills, kernel.scalar_spills) {
        (Some(SpillEvidence::Stack), ..) => Some("maybe".into()),
        (Some(SpillEvidence::Annotations), ..) => {
            kernel.spill_instructions.map(|it| format!("{it}i"))
        }
        (_, Some(vector @ 1..), Some(scalar @ 1..)) => Some(format!("{vector}+{scalar}s")),
        (_, _, Some(scalar @ 1..)) => Some(format!("{scalar}s")),
        (_, vector, _) => vector.or(kernel.spill_instructions).map(|it| it.to_string()),
    };
    Row::default()
        .value(Some(image.id))
        .text(image.target.as_deref().unwrap_or("-"))
        .value(kernel.registers)
        .value(kernel.scalar_registers)
        .value(kernel.accum_registers.filter(|&count| count > 0))
        .value(kernel.shared_bytes)
        .value(kernel.scratch_bytes)
        .value(spills)
        .value(kernel.occupancy)
        .value(limit(kernel))
        .value(kernel.code_size)
        .name(name)
}

/// What limits the occupancy, and how many registers are too many for the next step.
fn limit(kernel: &Kernel<'_>) -> Option<impl Display> {
    let word = match kernel.occupancy_limit? {
        Limit::Hardware => "full",
        Limit::Registers => "regs",
        Limit::ScalarRegisters => "sgpr",
        Limit::BlockSize => "block",
        other => other.name(),
    };
    let excess = kernel.excess_registers;
    Some(fmt::from_fn(move |f| match excess {
        Some(excess) => write!(f, "{word} -{excess}"),
        None => f.write_str(word),
    }))
}
