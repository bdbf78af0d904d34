use core::fmt;
use core::str::FromStr;

use crate::products::{CHIPS, COMPATIBLE, CORES, Chip, FAMILIES, IGA_VARIANTS};

/// The version of a chip's graphics IP, such as 12.55.8: architecture, release and revision.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct IpVersion(pub u32);

impl IpVersion {
    /// The version with these parts, if they fit their 10, 8 and 6 bits.
    pub const fn new(major: u32, minor: u32, revision: u32) -> Option<Self> {
        let fits = major < 1 << 10 && minor < 1 << 8 && revision < 1 << 6;
        if fits { Some(Self::pack(major, minor, revision)) } else { None }
    }

    pub(crate) const fn pack(major: u32, minor: u32, revision: u32) -> Self {
        Self(major << 22 | minor << 14 | revision)
    }

    /// The three numbers.
    pub const fn parts(self) -> [u32; 3] {
        [self.0 >> 22, self.0 >> 14 & 0xff, self.0 & 0x3f]
    }

    /// The chip that has this version in any revision.
    fn chip(self) -> Option<&'static Chip> {
        CHIPS.iter().find(|chip| chip.version.parts()[..2] == self.parts()[..2])
    }
}

impl fmt::Display for IpVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [major, minor, revision] = self.parts();
        write!(f, "{major}.{minor}.{revision}")
    }
}

/// An Intel GPU, as exactly as a file or a person names it: by its core, its family or its chip.
///
/// It prints as one of ocloc's names, or as a number if it has none.
///
/// ```
/// use zebin::Device;
///
/// let (dg2, a380): (Device, Device) = ("12.55.8".parse()?, "Arc A380".parse()?);
/// assert_eq!((dg2.to_string(), a380.to_string()), ("dg2".into(), "dg2-g11".into()));
/// assert!(dg2.runs_on(a380) && !a380.runs_on(dg2));
/// assert!(a380.matches("xe-hpg".parse()?) && !a380.matches(dg2));
/// # Ok::<(), zebin::ParseDeviceError>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Device {
    core: Option<u32>,
    family: Option<u32>,
    version: Option<IpVersion>,
}

impl Device {
    /// Any device of a core family, which is all that a patch-token program records.
    pub const fn from_core(core: u32) -> Self {
        Self { core: Some(core), family: None, version: None }
    }

    /// Any device of a product family.
    pub fn from_family(family: u32) -> Self {
        let core = FAMILIES.iter().find(|it| it.id == family).map(|it| it.core);
        Self { core, family: Some(family), version: None }
    }

    /// One revision of one chip.
    pub fn from_version(version: IpVersion) -> Self {
        let family = version.chip().map(|chip| chip.family);
        let core = family.and_then(|family| Self::from_family(family).core);
        Self { core, family, version: Some(version) }
    }

    /// The device of which this much is known, if anything is.
    pub fn from_parts(
        core: Option<u32>,
        family: Option<u32>,
        version: Option<IpVersion>,
    ) -> Option<Self> {
        let parts = [
            version.map(Self::from_version),
            family.map(Self::from_family),
            core.map(Self::from_core),
        ];
        parts.into_iter().flatten().reduce(Self::or)
    }

    /// This device, with what it leaves open taken from `other`.
    pub fn or(self, other: Self) -> Self {
        Self {
            core: self.core.or(other.core),
            family: self.family.or(other.family),
            version: self.version.or(other.version),
        }
    }

    /// The number of its core family.
    pub const fn core(self) -> Option<u32> {
        self.core
    }

    /// The number of its product family.
    pub const fn family(self) -> Option<u32> {
        self.family
    }

    /// Its IP version.
    pub const fn version(self) -> Option<IpVersion> {
        self.version
    }

    /// Its IP version or, for a family, that of the chip that ocloc means by the family's name.
    pub fn usual_version(self) -> Option<IpVersion> {
        let first = || CHIPS.iter().find(|chip| Some(chip.family) == self.family);
        self.version.or_else(|| first().map(|chip| chip.version))
    }

    /// The `iga_gen_t` of its instruction set.
    pub fn iga_generation(self) -> Option<u32> {
        let variant = IGA_VARIANTS.iter().find(|it| Some(it.0) == self.family).map(|it| it.1);
        variant.or_else(|| CORES.iter().find(|it| Some(it.id) == self.core).map(|it| it.iga))
    }

    /// Whether the two can name the same device: they agree at the finest level that both know.
    pub fn matches(self, other: Self) -> bool {
        fn same<T: PartialEq>(a: Option<T>, b: Option<T>) -> Option<bool> {
            Some(a? == b?)
        }
        same(self.version, other.version)
            .or(same(self.family, other.family))
            .or(same(self.core, other.core))
            .unwrap_or(false)
    }

    /// Whether the driver loads code for this device on `gpu`, without compiling it again.
    pub fn runs_on(self, gpu: Self) -> bool {
        let Some((built, found)) = self.version.zip(gpu.usual_version()) else {
            return self.matches(gpu);
        };
        built == found
            || COMPATIBLE.iter().any(|it| it.0 == built.parts() && it.1.contains(&found.parts()))
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = match (self.version, self.family, self.core) {
            (Some(version), ..) => match CHIPS.iter().find(|it| it.version == version) {
                Some(chip) => chip.names,
                None => return version.fmt(f),
            },
            (_, Some(family), _) => match FAMILIES.iter().find(|it| it.id == family) {
                Some(family) => family.names,
                None => return write!(f, "family-{family}"),
            },
            (.., core) => match CORES.iter().find(|it| Some(it.id) == core) {
                Some(core) => core.names,
                None => return write!(f, "core-{}", core.unwrap_or(0)),
            },
        };
        f.pad(names.split(' ').next().unwrap_or(names))
    }
}

/// Text that names no Intel GPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("not an Intel GPU such as skl, tgllp, dg2, acm-g10, pvc, bmg, xe-hpg, 12.55.8 or a770")]
#[non_exhaustive]
pub struct ParseDeviceError;

/// Takes ocloc's names, SYCL's (`intel_gpu_acm_g10`), IP versions and products (`Arc A770`), in
/// any letter case.
impl FromStr for Device {
    type Err = ParseDeviceError;

    fn from_str(text: &str) -> Result<Self, ParseDeviceError> {
        let mut text = text.trim();
        for word in ["intel", "data", "center", "gpu", "arc", "pro"] {
            if text.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word)) {
                text = text[word.len()..].trim_start_matches(SEPARATORS);
            }
        }
        by_name(text).or_else(|| by_number(text)).ok_or(ParseDeviceError)
    }
}

const SEPARATORS: [char; 3] = [' ', '-', '_'];

fn by_name(text: &str) -> Option<Device> {
    fn letters(text: &str) -> impl Iterator<Item = char> {
        text.chars().filter(|it| !SEPARATORS.contains(it)).map(|it| it.to_ascii_lowercase())
    }
    let is_among = |names: &str| names.split(' ').any(|name| letters(name).eq(letters(text)));
    let family = FAMILIES.iter().find(|it| is_among(it.names)).map(|it| Device::from_family(it.id));
    let chip =
        CHIPS.iter().find(|it| is_among(it.names)).map(|it| Device::from_version(it.version));
    let core = CORES.iter().find(|it| is_among(it.names)).map(|it| Device::from_core(it.id));
    family.or(chip).or(core)
}

fn by_number(text: &str) -> Option<Device> {
    if let Some(core) = text.strip_prefix("core-") {
        return core.parse().ok().map(Device::from_core);
    }
    if let Some(family) = text.strip_prefix("family-") {
        return family.parse().ok().map(Device::from_family);
    }
    let mut parts = text.splitn(3, ['.', '_']).map(|part| part.parse().ok());
    let (major, minor) = (parts.next()??, parts.next()??);
    let version = match parts.next() {
        Some(revision) => IpVersion::new(major, minor, revision?)?,
        None => IpVersion::new(major, minor, 0)?.chip()?.version,
    };
    Some(Device::from_version(version))
}
