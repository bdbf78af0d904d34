//! What the containers of one library come to on one GPU.

use alloc::collections::BTreeSet;
use alloc::string::String;
use alloc::vec::Vec;
use core::hash::BuildHasher;

use hashbrown::{DefaultHashBuilder, HashSet};

use super::specialised::{has_suffix, names_architecture};
use super::{Contents, Verdict, fullest, reason};
use crate::region::text;
use crate::survey::Names;
use crate::{Fit, Gpu, Image};

#[derive(Default)]
pub(super) struct Findings {
    /// Whether the library has any code of the GPU's vendor.
    pub(super) is_served: bool,
    /// What the GPU loads from the containers that every GPU needs.
    general: Loaded,
    /// What it can load from those among which host code chooses.
    chosen: Loaded,
    /// Hashes of the names of the kernels that run.
    running: HashSet<u64>,
    hasher: DefaultHashBuilder,
    unfit: Vec<Unfit>,
    /// Whether some code is plainly for other architectures, so that host code must be choosing.
    has_specialised: bool,
    /// Whether there is SPIR-V beside the containers, which SYCL compiles when nothing else fits.
    has_portable: bool,
    /// Whether a container has no image at all.
    has_empty: bool,
}

#[derive(Clone, Default)]
pub(super) struct Loaded {
    pub(super) native: BTreeSet<String>,
    pub(super) compiled: BTreeSet<String>,
    pub(super) newest_ptx: Option<(u16, u16)>,
}

/// A container with kernels, and with no image that the GPU loads.
struct Unfit {
    kernels: Contents,
    targets: Vec<String>,
    /// Whether a library that chooses by architecture would not ask this GPU for it.
    can_be_passed_over: bool,
}

impl Loaded {
    fn add(&mut self, image: &Image, fit: Fit) {
        let targets = if fit == Fit::Native { &mut self.native } else { &mut self.compiled };
        targets.insert(image.target_or_format().into());
        self.newest_ptx = self.newest_ptx.max(image.ptx_version);
    }
}

impl Findings {
    /// Takes the images of one container that are for the GPU's vendor. A variant is one of several
    /// files that are named after their architectures.
    pub(super) fn add(&mut self, gpu: &Gpu, container: &[&(Image, Contents)], is_variant: bool) {
        let images = || container.iter().map(|(image, _)| image);
        let fullest = fullest(container.iter().copied());
        self.is_served |= !container.is_empty();
        if container.is_empty() || fullest.is_some_and(|names| names.iter().len() == 0) {
            return;
        }
        if images().any(|image| image.vendor.is_none()) {
            self.has_portable = true;
            return;
        }
        let mut targets: Vec<String> = images().filter_map(|it| it.target.clone()).collect();
        targets.dedup();
        let is_picked = is_variant || (targets.len() == 1 && !images().any(Image::is_registered));
        let has_special_image = images().any(has_suffix);

        let needed = gpu.needs(images()).into_iter().map(|index| container[index]);
        let needed: Vec<_> = needed.filter_map(|it| Some((gpu.fit(&it.0)?, it))).collect();
        let Some(best) = needed.iter().map(|(fit, _)| *fit).min() else {
            if is_picked
                || images().all(has_suffix)
                || fullest.is_some_and(|names| names.iter().all(names_architecture))
            {
                self.has_specialised = true;
            } else {
                let can_be_passed_over = has_special_image || images().all(|it| gpu.predates(it));
                self.unfit.push(Unfit { kernels: fullest.cloned(), targets, can_be_passed_over });
            }
            return;
        };
        let loaded =
            if is_picked || has_special_image { &mut self.chosen } else { &mut self.general };
        for (_, (image, contents)) in needed.into_iter().filter(|(fit, _)| *fit == best) {
            loaded.add(image, best);
            let names = contents.as_ref().or(fullest).into_iter().flat_map(Names::iter);
            self.running.extend(names.map(|name| self.hasher.hash_one(name)));
        }
    }

    pub(super) fn add_empty(&mut self) {
        (self.is_served, self.has_empty) = (true, true);
    }

    /// The containers that hold something that the library needs, each with those kernels.
    fn gaps(&self) -> impl Iterator<Item = (&Unfit, Vec<&[u8]>)> {
        let expected =
            self.unfit.iter().filter(|it| !(self.has_specialised && it.can_be_passed_over));
        expected.filter_map(|unfit| {
            let Some(names) = &unfit.kernels else { return Some((unfit, Vec::new())) };
            // A second build of a kernel may run where this one does not.
            let runs = |name: &[u8]| self.running.contains(&self.hasher.hash_one(name));
            let absent: Vec<_> = names.iter().filter(|name| !runs(name)).collect();
            let is_needed = !absent.is_empty() && !absent.iter().any(|it| names_architecture(it));
            is_needed.then_some((unfit, absent))
        })
    }

    fn loaded(&self) -> Loaded {
        let mut loaded = self.general.clone();
        loaded.native.extend(self.chosen.native.iter().cloned());
        // Host code that has machine code to choose does not choose PTX.
        if self.chosen.native.is_empty() {
            loaded.compiled.extend(self.chosen.compiled.iter().cloned());
            loaded.newest_ptx = loaded.newest_ptx.max(self.chosen.newest_ptx);
        }
        loaded
    }

    /// The verdict, its reason, and the missing kernels, for a library with these `targets`.
    pub(super) fn judge<'a>(
        &self,
        gpu: &Gpu,
        targets: impl Iterator<Item = &'a str>,
    ) -> (Verdict, String, Vec<String>) {
        let (loaded, gaps) = (self.loaded(), self.gaps().collect::<Vec<_>>());
        let loads_nothing = loaded.native.is_empty() && loaded.compiled.is_empty();
        let has_kernels = !loads_nothing || self.has_specialised || !self.unfit.is_empty();
        let (verdict, reason) = if self.has_portable && (loads_nothing || !gaps.is_empty()) {
            (Verdict::Jit, "the driver compiles it from spirv".into())
        } else if self.has_empty && !has_kernels {
            (Verdict::None, "its containers are empty, as after pruning for other GPUs".into())
        } else if self.is_served && !has_kernels {
            (Verdict::Native, "it has no kernels".into())
        } else if loads_nothing {
            (Verdict::None, reason::none(gpu, targets))
        } else if !gaps.is_empty() {
            let names: BTreeSet<&[u8]> =
                gaps.iter().flat_map(|(_, names)| names).copied().collect();
            let missing: Vec<String> = names.into_iter().map(text).collect();
            let built_for = gaps.iter().flat_map(|(unfit, _)| &unfit.targets).map(String::as_str);
            return (Verdict::Partial, reason::partial(&missing, gaps.len(), built_for), missing);
        } else if loaded.compiled.is_empty() {
            (Verdict::Native, reason::native(gpu, &loaded))
        } else {
            (Verdict::Jit, reason::jit(&loaded))
        };
        (verdict, reason, Vec::new())
    }
}
