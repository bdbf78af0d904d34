//! Which images a GPU loads. Checking, pruning and the forecast of what pruning saves share it.

use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::cmp::Reverse;
use core::fmt;
use core::str::FromStr;

use gfx_target::TargetId;
use zebin::Device;

use crate::target::{Kind, intel_device, parse_nvidia};
use crate::{Format, Image, Target, UnknownTarget, Vendor};

/// A kind of GPU, named by its architecture or as a product: `gfx90a:xnack-`, `sm_86`, `h100`.
///
/// ```
/// use gpubin_scan::{Fit, Gpu, Walk};
///
/// # let cubin = std::fs::read("../../fixtures/nvidia/sm_86.cubin")?;
/// let unit = Walk::bytes("sm_86.cubin", &cubin).next().unwrap()?;
/// assert_eq!("RTX 4090".parse::<Gpu>()?.fit(&unit.images()[0]), Some(Fit::Native));
/// assert_eq!("A100".parse::<Gpu>()?.fit(&unit.images()[0]), None);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Gpu(Model);

#[derive(Clone, Debug, PartialEq, Eq)]
enum Model {
    Amd(String),
    Nvidia(u32),
    Intel(Device),
}

/// How an image comes to run on a GPU, the better way first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Fit {
    /// It is machine code for that GPU.
    Native,
    /// The driver, or a later link, compiles it.
    Jit,
}

/// Among the images that fit, a runtime takes the least.
type Rank = (Fit, Reverse<u32>);

/// Why text does not name a GPU.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum UnknownGpu {
    /// It names no target either.
    #[error(transparent)]
    Name(#[from] UnknownTarget),
    /// It names a kind of code, such as `compute_90` or `gfx11-generic`.
    #[error("{0} is a kind of code and not a GPU: name one such as sm_90, gfx1100 or h100")]
    Virtual(Target),
}

impl Target {
    /// The GPU that it names, unless it is a virtual or a generic target.
    pub fn gpu(&self) -> Option<Gpu> {
        match &self.0 {
            Kind::Amd(id) if id.contains("generic") || id == gfx_target::SPIRV => None,
            Kind::Amd(id) => Some(Gpu(Model::Amd(id.clone()))),
            Kind::Intel(device) => Some(Gpu(Model::Intel(*device))),
            Kind::Nvidia(prefix, sm) => (*prefix == "sm").then_some(Gpu(Model::Nvidia(sm.number))),
        }
    }
}

impl Gpu {
    /// The GPU that code for `target` is meant for first, whatever features the code has.
    pub fn of_target(target: &str) -> Option<Self> {
        target.split(':').next()?.parse().ok()
    }

    /// Who makes it.
    pub fn vendor(&self) -> Vendor {
        match self.0 {
            Model::Amd(_) => Vendor::Amd,
            Model::Nvidia(_) => Vendor::Nvidia,
            Model::Intel(_) => Vendor::Intel,
        }
    }

    /// How `image` runs on it, if it does. A feature that its name leaves out may be on or off.
    pub fn fit(&self, image: &Image) -> Option<Fit> {
        self.rank(image).map(|(fit, _)| fit)
    }

    /// The places, among the images of one container, of those that such a GPU may load.
    ///
    /// That is the closest machine code or, without any, the closest code of each form that can be
    /// compiled for it. LTO-IR goes to a linker, which does not care what else there is.
    pub fn needs<'a>(&self, container: impl IntoIterator<Item = &'a Image>) -> Vec<usize> {
        let images: Vec<&Image> = container.into_iter().collect();
        let mut needed = Vec::new();
        for gpu in self.in_each_mode() {
            let ranks = images.iter().map(|image| Some((image.format, gpu.rank(image)?)));
            let ranks: Vec<_> = ranks.collect();
            let has_native = ranks.iter().flatten().any(|(_, (fit, _))| *fit == Fit::Native);
            let mut best = alloc::collections::BTreeMap::new();
            for &(format, rank) in ranks.iter().flatten() {
                best.entry(format).and_modify(|it: &mut Rank| *it = rank.min(*it)).or_insert(rank);
            }
            best.retain(|format, (fit, _)| {
                *fit == Fit::Native || !has_native || *format == Format::LtoIr
            });
            let is_best = |&index: &usize| {
                ranks[index].is_some_and(|(format, rank)| best.get(&format) == Some(&rank))
            };
            needed.extend((0..images.len()).filter(is_best));
        }
        needed.sort_unstable();
        needed.dedup();
        needed
    }

    /// Whether `image` is for its vendor's GPUs. Of the drivers, only Intel's take plain SPIR-V.
    pub(crate) fn takes_kind_of(&self, image: &Image) -> bool {
        let is_portable = image.format == Format::Spirv;
        image.vendor.or(is_portable.then_some(Vendor::Intel)) == Some(self.vendor())
    }

    /// Whether `image` is for a later architecture. Only NVIDIA's come in one line.
    #[cfg(feature = "survey")]
    pub(crate) fn predates(&self, image: &Image) -> bool {
        let sm = image.target.as_deref().and_then(parse_nvidia);
        matches!((&self.0, sm), (Model::Nvidia(gpu), Some((_, sm))) if sm.number > *gpu)
    }

    /// The same GPU with each setting of the features that its name leaves open.
    fn in_each_mode(&self) -> Vec<Self> {
        let Some(id) = self.amd_id() else { return alloc::vec![self.clone()] };
        let modes = [(false, false), (false, true), (true, false), (true, true)];
        let in_mode = |(sramecc, xnack)| {
            let mut id = id;
            id.sramecc.get_or_insert(sramecc);
            id.xnack.get_or_insert(xnack);
            Self(Model::Amd(id.to_string()))
        };
        modes.map(in_mode).into()
    }

    fn amd_id(&self) -> Option<TargetId<'_>> {
        match &self.0 {
            Model::Amd(id) => TargetId::parse(id).ok(),
            _ => None,
        }
    }

    fn rank(&self, image: &Image) -> Option<Rank> {
        let target = image.target.as_deref();
        match self.0 {
            Model::Intel(_) if target.is_none() => {
                let is_ir = matches!(image.format, Format::Spirv | Format::Bitcode);
                (is_ir && self.takes_kind_of(image)).then_some((Fit::Jit, Reverse(0)))
            }
            Model::Intel(gpu) => {
                let built_for = intel_device(image)?;
                // A family's name stands for its first chip too, whose code may run on other families.
                let chip = built_for.usual_version().map(Device::from_version);
                let runs = built_for.runs_on(gpu) || chip.is_some_and(|chip| chip.runs_on(gpu));
                let is_own = built_for.usual_version() == gpu.usual_version();
                runs.then_some((Fit::Native, Reverse(is_own.into())))
            }
            Model::Amd(_) => {
                let target = target?;
                let (built_for, device) = (TargetId::parse(target).ok()?, self.amd_id()?);
                let is_compiled = image.has_kernels() && target != gfx_target::SPIRV;
                let fit = if is_compiled { Fit::Native } else { Fit::Jit };
                let is_own = built_for.matches(&device);
                built_for.runs_on(&device).then_some((fit, Reverse(is_own.into())))
            }
            Model::Nvidia(gpu) => {
                let (prefix, sm) = parse_nvidia(target?)?;
                let runs = if prefix == "sm" { sm.cubin_runs_on(gpu) } else { sm.ptx_runs_on(gpu) };
                let fit = if image.format == Format::Cubin { Fit::Native } else { Fit::Jit };
                runs.then_some((fit, Reverse(sm.number)))
            }
        }
    }
}

impl FromStr for Gpu {
    type Err = UnknownGpu;

    fn from_str(text: &str) -> Result<Self, UnknownGpu> {
        let target: Target = text.parse()?;
        target.gpu().ok_or(UnknownGpu::Virtual(target))
    }
}

impl fmt::Display for Gpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Model::Amd(id) => id.fmt(f),
            Model::Nvidia(number) => cubin::Sm::new(*number).fmt(f),
            Model::Intel(device) => device.fmt(f),
        }
    }
}
