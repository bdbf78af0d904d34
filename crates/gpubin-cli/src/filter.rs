//! Which images and kernels the user asked for.

use std::sync::Arc;

use gpubin::{Image, Target};
use hashbrown::HashMap;
use regex::bytes::Regex;

use crate::args::Filters;

/// A thread forgets the names that it has demangled when they take this many bytes.
const CACHE_BUDGET: usize = 8 << 20;

impl Filters {
    pub(crate) fn picks_images(&self) -> bool {
        !(self.images.is_empty() && self.targets.is_empty() && self.sections.is_empty())
    }

    /// Whether `image` runs on a GPU that is named, but was built for another.
    pub(crate) fn misses_what_runs(&self, image: &Image) -> bool {
        let runs = |target: &Target| target.gpu().is_some_and(|gpu| gpu.fit(image).is_some());
        self.targets.iter().any(|target| runs(target) && !target.matches(image))
    }

    pub(crate) fn wants(&self, image: &Image) -> bool {
        fn any_or_none<T>(choices: &[T], matches: impl Fn(&T) -> bool) -> bool {
            choices.is_empty() || choices.iter().any(matches)
        }
        any_or_none(&self.images, |&id| id == image.id)
            && any_or_none(&self.targets, |target| target.matches(image))
            && any_or_none(&self.sections, |name| image.place.section.as_ref() == Some(name))
    }
}

/// Whether a pattern matches the name as it is in the file, or demangled.
pub(crate) fn is_kernel_match<T: AsRef<str>>(
    patterns: &[Regex],
    name: &[u8],
    demangled: impl FnOnce() -> Option<T>,
) -> bool {
    let is_match = |name: &[u8]| patterns.iter().any(|pattern| pattern.is_match(name));
    is_match(name) || demangled().is_some_and(|name| is_match(name.as_ref().as_bytes()))
}

/// One thread's view of kernel names. Each name comes once for each target, and demangling costs
/// many times what reading the kernel does, so the results are kept.
pub(crate) struct Names {
    patterns: Vec<Regex>,
    known: HashMap<Vec<u8>, Known>,
    size: usize,
}

struct Known {
    demangled: Arc<str>,
    is_wanted: bool,
}

impl Names {
    pub(crate) fn new(patterns: &[Regex]) -> Self {
        Self { patterns: patterns.to_vec(), known: HashMap::new(), size: 0 }
    }

    /// Whether the kernel passes `--kernel`.
    pub(crate) fn wants(&mut self, name: &[u8]) -> bool {
        self.patterns.is_empty() || self.look_up(name).is_wanted
    }

    /// The name for a person to read. It is shared, since a listing has it once for each target.
    pub(crate) fn demangled(&mut self, name: &[u8]) -> &Arc<str> {
        &self.look_up(name).demangled
    }

    fn look_up(&mut self, name: &[u8]) -> &Known {
        if self.size > CACHE_BUDGET {
            self.known.clear();
            self.size = 0;
        }
        self.known.entry_ref(name).or_insert_with(|| {
            let demangled: Arc<str> = gpubin::demangle(name)
                .map_or_else(|| String::from_utf8_lossy(name).into(), Arc::from);
            let is_wanted = is_kernel_match(&self.patterns, name, || Some(&*demangled));
            self.size += name.len() + demangled.len() + size_of::<(Vec<u8>, Known)>();
            Known { demangled, is_wanted }
        })
    }
}
