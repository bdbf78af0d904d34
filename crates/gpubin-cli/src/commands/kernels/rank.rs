//! The order of `--sort`.

use std::cmp::{Ordering, Reverse};
use std::sync::Arc;

use gpubin::{Image, Kernel};

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
#[value(rename_all = "snake_case")]
pub(super) enum SortKey {
    Name,
    Target,
    #[value(aliases = ["code-size", "code", "size"])]
    CodeSize,
    #[value(aliases = ["regs", "vgprs"])]
    Registers,
    #[value(aliases = ["scalar-registers", "sregs", "sgprs"])]
    ScalarRegisters,
    #[value(aliases = ["accum-registers", "agprs"])]
    AccumRegisters,
    #[value(aliases = ["shared-bytes", "shared", "lds"])]
    SharedBytes,
    #[value(aliases = ["scratch-bytes", "scratch", "stack"])]
    ScratchBytes,
    Spills,
    #[value(alias = "scalar-spills")]
    ScalarSpills,
    #[value(aliases = ["param-bytes", "params"])]
    ParamBytes,
    #[value(alias = "occ")]
    Occupancy,
}

pub(super) enum Rank {
    Numbers(Reverse<[Option<u64>; 3]>),
    Name(Arc<str>),
    Target(String),
}

impl Rank {
    pub(super) fn of(key: SortKey, image: &Image, kernel: &Kernel<'_>, name: Arc<str>) -> Self {
        let wide = |count: Option<u32>| count.map(u64::from);
        let number = match key {
            SortKey::Name => return Self::Name(name),
            SortKey::Target => return Self::Target(image.target.clone().unwrap_or_default()),
            SortKey::Spills => {
                let worst = wide(kernel.spills.or(kernel.spill_instructions)).or(Some(0));
                return Self::Numbers(Reverse([
                    worst,
                    wide(kernel.scalar_spills),
                    kernel.scratch_bytes,
                ]));
            }
            // The lowest comes first, as the worst does for the other keys.
            SortKey::Occupancy => kernel.occupancy.map(|waves| u64::MAX - u64::from(waves)),
            SortKey::CodeSize => kernel.code_size,
            SortKey::Registers => wide(kernel.registers),
            SortKey::ScalarRegisters => wide(kernel.scalar_registers),
            SortKey::AccumRegisters => wide(kernel.accum_registers),
            SortKey::SharedBytes => kernel.shared_bytes,
            SortKey::ScratchBytes => kernel.scratch_bytes,
            SortKey::ScalarSpills => wide(kernel.scalar_spills),
            SortKey::ParamBytes => kernel.param_bytes,
        };
        Self::Numbers(Reverse([number, None, None]))
    }

    pub(super) fn compare(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Self::Numbers(one), Self::Numbers(other)) => one.cmp(other),
            (Self::Name(one), Self::Name(other)) => one.cmp(other),
            (Self::Target(one), Self::Target(other)) => gpubin::compare_targets(one, other),
            _ => Ordering::Equal,
        }
    }
}
