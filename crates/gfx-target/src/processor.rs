use core::fmt;

use crate::table::{ALIASES, PROCESSORS, SRAMECC, XNACK};

/// The version of an instruction set: gfx90a is 9.0.10.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Version {
    /// The generation.
    pub major: u8,
    /// The revision within the generation.
    pub minor: u8,
    /// The chip within the revision.
    pub stepping: u8,
}

#[derive(PartialEq, Eq, Hash)]
pub(crate) struct Row {
    pub(crate) name: &'static str,
    pub(crate) machine: u8,
    pub(crate) version: Version,
    pub(crate) features: u8,
    pub(crate) generic: &'static str,
}

/// A known processor, or a generic one that stands for a family.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Processor(&'static Row);

impl Processor {
    /// Every known processor, oldest first, and then the generic ones.
    pub fn all() -> impl ExactSizeIterator<Item = Self> + Clone {
        PROCESSORS.iter().map(Self)
    }

    /// The processor with this name (`gfx803`) or code name (`fiji`), in any letter case.
    pub fn from_name(name: &str) -> Option<Self> {
        let alias = ALIASES.iter().find(|(alias, _)| alias.eq_ignore_ascii_case(name));
        let name = alias.map_or(name, |(_, name)| name);
        Self::all().find(|processor| processor.name().eq_ignore_ascii_case(name))
    }

    /// The processor whose code objects have this low byte of `e_flags`.
    pub fn from_machine(machine: u8) -> Option<Self> {
        Self::all().find(|processor| processor.machine() == machine)
    }

    /// The processor with this version. It is never a generic one.
    pub fn from_version(version: Version) -> Option<Self> {
        Self::all().find(|processor| processor.version() == version && !processor.is_generic())
    }

    /// The processor with this version from the kernel driver: for gfx942, either packed
    /// (`0x090402`) or decimal as in sysfs (`90402`).
    pub fn from_kfd_version(version: u32) -> Option<Self> {
        let in_base = |base: u32| {
            Self::from_version(Version {
                major: (version / (base * base)).try_into().ok()?,
                minor: (version / base % base) as u8,
                stepping: (version % base) as u8,
            })
        };
        in_base(256).or_else(|| in_base(100))
    }

    /// Its name, such as `gfx90a`.
    pub fn name(self) -> &'static str {
        self.0.name
    }

    /// The low byte of `e_flags` in its code objects.
    pub fn machine(self) -> u8 {
        self.0.machine
    }

    /// The version of its instruction set.
    pub fn version(self) -> Version {
        self.0.version
    }

    /// Whether it stands for a family and not for a chip.
    pub fn is_generic(self) -> bool {
        self.name().ends_with("-generic")
    }

    /// The generic processor whose code runs on this one.
    pub fn generic(self) -> Option<Self> {
        Self::from_name(self.0.generic)
    }

    /// Whether code can be built for it with `xnack+` or `xnack-`.
    pub fn has_xnack(self) -> bool {
        self.0.features & XNACK != 0
    }

    /// Whether code can be built for it with `sramecc+` or `sramecc-`.
    pub fn has_sramecc(self) -> bool {
        self.0.features & SRAMECC != 0
    }

    /// Whether it has accumulation registers (AGPRs).
    pub fn has_agprs(self) -> bool {
        self.name() == "gfx908" || self.has_unified_agprs()
    }

    /// Whether its VGPRs and AGPRs share one file, so that a VGPR count includes the AGPRs.
    pub fn has_unified_agprs(self) -> bool {
        let Version { major, minor, stepping } = self.version();
        major == 9 && (minor >= 4 || stepping == 10)
    }

    /// Whether it runs waves of 32 work-items. Those that do use them by default.
    pub fn has_wave32(self) -> bool {
        self.version().major >= 10
    }

    /// Whether it is of generation 12.5, which has only wave32 and differs much from gfx120x.
    pub fn is_gfx125(self) -> bool {
        matches!(self.version(), Version { major: 12, minor: 5, .. })
    }

    /// Whether the hardware, and not a kernel's prologue, sets up flat scratch.
    pub fn has_architected_scratch(self) -> bool {
        matches!(self.version(), Version { major: 11.., .. } | Version { major: 9, minor: 4.., .. })
    }

    /// The unit in which a kernel descriptor counts VGPRs.
    pub fn vgpr_granule(self, wave32: bool) -> u32 {
        match wave32 || self.has_unified_agprs() {
            _ if self.is_gfx125() => 16,
            true => 8,
            false => 4,
        }
    }
}

impl fmt::Display for Processor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl fmt::Debug for Processor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
