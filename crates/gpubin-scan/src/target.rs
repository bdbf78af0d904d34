use alloc::string::{String, ToString};
use core::cmp::Ordering;
use core::fmt;
use core::str::FromStr;

use cubin::Sm;
use gfx_target::TargetId;
use zebin::Device;

use crate::{Image, Vendor, products};

/// NVIDIA's names for machine code, PTX and LTO-IR.
const NVIDIA_PREFIXES: [&str; 3] = ["sm", "compute", "lto"];

/// A target as a person types it: `GFX942`, `gfx90a:xnack-`, `sm_86`, `8.6`, `compute_90`, `dg2`, or a
/// product such as `h100` or `mi300x`.
///
/// ```
/// let target: gpubin_scan::Target = "RTX 4090".parse()?;
/// assert_eq!(target.to_string(), "sm_89");
/// # Ok::<(), gpubin_scan::UnknownTarget>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Target(pub(crate) Kind);

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Amd(String),
    Nvidia(&'static str, Sm),
    Intel(Device),
}

/// Text that names no target and no known product.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "not a target (such as gfx942, gfx90a:xnack-, sm_86, 8.6, compute_90 or dg2) \
     or a known product (such as mi300x, rx7900xtx, h100, rtx4090 or a770)"
)]
pub struct UnknownTarget;

impl Target {
    /// Whose GPUs it names.
    pub fn vendor(&self) -> Vendor {
        match self.0 {
            Kind::Amd(_) => Vendor::Amd,
            Kind::Nvidia(..) => Vendor::Nvidia,
            Kind::Intel(_) => Vendor::Intel,
        }
    }

    /// Whether `image` was built for this target, which is less than whether it runs there.
    ///
    /// What the target leaves out may be anything: `gfx90a` matches `gfx90a:xnack-` and `sm_90`
    /// matches `sm_90a`. But `sm_86` matches neither `sm_80` nor `compute_86`.
    pub fn matches(&self, image: &Image) -> bool {
        let Some(built_for) = image.target.as_deref() else { return false };
        match &self.0 {
            Kind::Amd(id) => match (TargetId::parse(id), TargetId::parse(built_for)) {
                (Ok(wanted), Ok(built_for)) => wanted.matches(&built_for),
                _ => false,
            },
            Kind::Intel(wanted) => intel_device(image).is_some_and(|it| it.matches(*wanted)),
            Kind::Nvidia(prefix, wanted) => parse_nvidia(built_for).is_some_and(|(own, sm)| {
                own == *prefix
                    && sm.number == wanted.number
                    && wanted.suffix.is_none_or(|suffix| sm.suffix == Some(suffix))
            }),
        }
    }
}

pub(crate) fn intel_device(image: &Image) -> Option<Device> {
    image.target.as_deref().filter(|_| image.vendor == Some(Vendor::Intel))?.parse().ok()
}

pub(crate) fn parse_nvidia(text: &str) -> Option<(&'static str, Sm)> {
    let (prefix, rest) = NVIDIA_PREFIXES
        .into_iter()
        .find_map(|prefix| Some((prefix, text.strip_prefix(prefix)?)))
        .unwrap_or(("sm", text));
    let sm: Sm = rest.strip_prefix(['_', '-']).unwrap_or(rest).parse().ok()?;
    // A bare 4090 or 942 is a product or an AMD processor with its first letters left out.
    (sm.number < 300 || rest.len() < text.len()).then_some((prefix, sm))
}

impl FromStr for Target {
    type Err = UnknownTarget;

    fn from_str(text: &str) -> Result<Self, UnknownTarget> {
        let text = text.trim().to_ascii_lowercase();
        let text = products::target_of(&text).unwrap_or(&text);
        // `rocminfo` prints the target id after a triple.
        let amd = TargetId::parse(text).ok().or_else(|| TargetId::from_triple(text));
        let amd = amd.map(|id| Kind::Amd(id.to_string()));
        let nvidia = || parse_nvidia(text).map(|(prefix, sm)| Kind::Nvidia(prefix, sm));
        let intel = || text.parse().ok().map(Kind::Intel);
        amd.or_else(nvidia).or_else(intel).map(Self).ok_or(UnknownTarget)
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Kind::Amd(id) => id.fmt(f),
            Kind::Nvidia(prefix, sm) => sm.with_prefix(prefix).fmt(f),
            Kind::Intel(device) => device.fmt(f),
        }
    }
}

/// Orders the names of targets oldest first: `gfx90a` before `gfx1030`, `sm_90` before `sm_100`.
pub fn compare_targets(one: &str, other: &str) -> Ordering {
    fn key(name: &str) -> (&str, bool, usize, &str) {
        let (prefix, rest) = name.split_at(name.find(|it: char| it.is_ascii_digit()).unwrap_or(0));
        // An AMD stepping is a hexadecimal digit, while NVIDIA's letters are suffixes.
        let radix = if prefix == "gfx" { 16 } else { 10 };
        let digits = rest.chars().take_while(|it| it.is_digit(radix)).count();
        (prefix, rest.contains("generic"), digits, rest)
    }
    key(one).cmp(&key(other))
}
