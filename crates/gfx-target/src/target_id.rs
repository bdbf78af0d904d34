use core::fmt::{self, Write};

use crate::Processor;

/// The stand-in processor of SPIR-V, which the runtime compiles for any GPU.
pub const SPIRV: &str = "amdgcnspirv";

/// Comparing two ids takes each pair of their features. Real ones have two at most.
const MAX_FEATURES: usize = 16;

/// Why text is not a target id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum Error {
    #[error("a target id starts with a processor, such as gfx90a")]
    NoProcessor,
    #[error("a feature is a name and a sign, such as xnack+ or sramecc-")]
    BadFeature,
    #[error("a feature is given twice")]
    RepeatedFeature,
    #[error("a target id has at most {MAX_FEATURES} features")]
    TooManyFeatures,
}

/// What code was built for, or what a device is: `processor[:sramecc±][:xnack±]`.
#[derive(Clone, Copy, Debug)]
pub struct TargetId<'a> {
    name: &'a str,
    /// Whether ECC on the SRAM is on, or `None` for either.
    pub sramecc: Option<bool>,
    /// Whether page faults can be retried, or `None` for either.
    pub xnack: Option<bool>,
    /// The features as they were written, from which those without a field are read.
    written: &'a str,
}

impl<'a> TargetId<'a> {
    /// Reads a target id in any letter case, with its features in any order.
    pub fn parse(text: &'a str) -> Result<Self, Error> {
        let (name, written) = text.split_at(text.find(':').unwrap_or(text.len()));
        let name = Processor::from_name(name).map_or(name, |processor| processor.name());
        if !is_processor_name(name) {
            return Err(Error::NoProcessor);
        }
        let mut id = Self { name, sramecc: None, xnack: None, written };
        let features = written.split(':').skip(1);
        if features.clone().nth(MAX_FEATURES).is_some() {
            return Err(Error::TooManyFeatures);
        }
        for (index, feature) in features.clone().enumerate() {
            let (name, on) = split_sign(feature).ok_or(Error::BadFeature)?;
            let mut earlier = features.clone().take(index).filter_map(split_sign);
            if earlier.any(|(earlier, _)| earlier.eq_ignore_ascii_case(name)) {
                return Err(Error::RepeatedFeature);
            }
            if name.eq_ignore_ascii_case("sramecc") {
                id.sramecc = Some(on);
            } else if name.eq_ignore_ascii_case("xnack") {
                id.xnack = Some(on);
            }
        }
        Ok(id)
    }

    /// Reads the target id at the end of `arch-vendor-os-environment-targetid`.
    ///
    /// The environment may be left out. So may the processor, if the architecture names one, as
    /// `amdgpu9.42` does.
    pub fn from_triple(triple: &'a str) -> Option<Self> {
        let mut fields = triple.splitn(4, '-');
        let architecture = fields.next()?;
        let rest = fields.nth(2).unwrap_or("");
        let after_environment = rest.split_once('-').map_or("", |(_, id)| id);
        [rest, after_environment].into_iter().find_map(|id| Self::parse(id).ok()).or_else(|| {
            let (major, rest) = architecture.strip_prefix("amdgpu")?.split_once('.')?;
            let named = |processor: &Processor| {
                processor.name()["gfx".len()..].strip_prefix(major) == Some(rest)
            };
            Processor::all().find(named).map(Self::from)
        })
    }

    /// The processor's name, without features.
    pub fn processor_name(&self) -> &'a str {
        self.name
    }

    /// The processor, if it is a known one.
    pub fn processor(&self) -> Option<Processor> {
        Processor::from_name(self.name)
    }

    /// Each feature that is named and its sign, those without a field last.
    pub fn features(&self) -> impl Iterator<Item = (&'a str, bool)> + use<'a> {
        let known = [("sramecc", self.sramecc), ("xnack", self.xnack)];
        let others = self.written.split(':').filter_map(split_sign).filter(move |(name, _)| {
            !known.iter().any(|(known, _)| known.eq_ignore_ascii_case(name))
        });
        known.into_iter().filter_map(|(name, on)| Some((name, on?))).chain(others)
    }

    /// Whether code built for this target runs on `device`.
    ///
    /// That takes the device's own processor, its generic processor or SPIR-V, and no feature with
    /// the other sign. A feature that `device` leaves out may have either sign.
    pub fn runs_on(&self, device: &TargetId<'_>) -> bool {
        let generic = device.processor().and_then(Processor::generic).map(Processor::name);
        let names = [Some(device.name), generic, Some(SPIRV)];
        names.into_iter().flatten().any(|name| name.eq_ignore_ascii_case(self.name))
            && self.agrees_with(device)
    }

    /// Whether both name the same processor, and no feature with opposite signs.
    pub fn matches(&self, other: &TargetId<'_>) -> bool {
        self.name.eq_ignore_ascii_case(other.name) && self.agrees_with(other)
    }

    fn agrees_with(&self, other: &TargetId<'_>) -> bool {
        self.features().all(|(name, on)| {
            !other.features().any(|other| other.0.eq_ignore_ascii_case(name) && other.1 != on)
        })
    }
}

fn is_word(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
}

fn is_processor_name(name: &str) -> bool {
    let numbered =
        matches!(name.as_bytes(), [b'g' | b'G', b'f' | b'F', b'x' | b'X', b'0'..=b'9', ..]);
    (numbered && is_word(name)) || name.eq_ignore_ascii_case(SPIRV)
}

fn split_sign(feature: &str) -> Option<(&str, bool)> {
    let on = feature.strip_suffix('+').map(|name| (name, true));
    on.or(feature.strip_suffix('-').map(|name| (name, false))).filter(|(name, _)| is_word(name))
}

impl From<Processor> for TargetId<'_> {
    fn from(processor: Processor) -> Self {
        Self { name: processor.name(), sramecc: None, xnack: None, written: "" }
    }
}

impl PartialEq for TargetId<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.matches(other)
            && self.features().all(|(name, _)| {
                other.features().any(|(other, _)| other.eq_ignore_ascii_case(name))
            })
            && self.features().count() == other.features().count()
    }
}

/// Prints it as clang does: in lower case, with `sramecc` before `xnack`.
impl fmt::Display for TargetId<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let features =
            self.features().flat_map(|(name, on)| [":", name, if on { "+" } else { "-" }]);
        let text = [self.name].into_iter().chain(features).flat_map(str::chars);
        text.map(|letter| letter.to_ascii_lowercase()).try_for_each(|letter| f.write_char(letter))
    }
}
