//! Whether each library runs on a GPU, judged as its maker would.

mod findings;
mod reason;
mod specialised;

use alloc::collections::BTreeSet;
use alloc::format;
use alloc::string::String;
use alloc::sync::Arc;
use alloc::vec::Vec;

use self::findings::Findings;
use self::specialised::names_architecture;
use super::{Names, Report, Survey};
use crate::found::Mark;
use crate::{Code, Error, Format, Gpu, Image, Kernel, Place, Vendor};

/// How far back a folder of variants is looked for, so that the work stays linear.
const RECENT_LIBRARIES: usize = 64;

/// How a library runs on a GPU, the best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Verdict {
    /// It has machine code for all its kernels.
    Native,
    /// The driver must compile some or all of it.
    Jit,
    /// Some of its kernels do not run.
    Partial,
    /// None of them does.
    None,
}

impl Verdict {
    /// The name in lower case.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Native => "native",
            Self::Jit => "jit",
            Self::Partial => "partial",
            Self::None => "none",
        }
    }
}

/// How one library runs on one GPU.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Support {
    /// The library's path, or that of its wheel.
    pub path: Arc<str>,
    /// The library within a wheel.
    pub member: Option<String>,
    /// The GPU.
    pub gpu: Gpu,
    /// How it runs there.
    pub verdict: Verdict,
    /// Why, for a person to read. It may hold control characters from a kernel's name.
    pub reason: String,
    /// The kernels that do not run, if some others do.
    pub missing: Vec<String>,
}

impl Survey<'_, '_> {
    /// How each library runs on each of `gpus`.
    ///
    /// A library with no code of a GPU's vendor is left out, unless no library has any.
    pub fn check(mut self, gpus: &[Gpu]) -> Report<Vec<Support>> {
        let is_asked = |image: &Image| gpus.iter().any(|gpu| gpu.takes_kind_of(image));
        let needs_code = |image: &Image| {
            is_asked(image)
                && (image.has_kernels() || (image.format == Format::Ptx && !image.is_beside_cubin))
        };
        let mut checker = Checker { gpus, libraries: Vec::new(), container: Vec::new() };
        self.walk.numbering.gives_marks = true;
        let errors = self.run(
            |mut reading| {
                let (unit, mut names) = (reading.unit, Names::default());
                let images = reading.each_image(needs_code, |code| contents(code, &mut names));
                (unit.mark.map(|mark| (mark, unit.place().clone())), images)
            },
            |(mark, images)| match mark {
                // A library without kernels can have a container that nothing registers.
                Some((Mark::Empty(vendor), place)) if !place.lacks_wrappers => {
                    checker.add_empty(&place, vendor)
                }
                _ => images.into_iter().for_each(|(image, contents)| checker.add(image, contents)),
            },
        );
        Report { answer: checker.finish(), errors }
    }
}

/// The kernels in an image, if its format says.
type Contents = Option<Names>;

fn contents(code: Code<'_>, names: &mut Names) -> Result<Contents, Error> {
    let kernels = match code.image().format {
        Format::Ptx => cubin::ptx::entries(code.bytes())
            .map(|name| Kernel { name, ..Kernel::default() })
            .collect(),
        _ if code.image().has_kernels() => code.kernels()?,
        _ => return Ok(None),
    };
    Ok(Some(names.next(&kernels)))
}

struct Checker<'g> {
    gpus: &'g [Gpu],
    libraries: Vec<Library>,
    /// The images so far of the container that is being read.
    container: Vec<(Image, Contents)>,
}

struct Library {
    /// Which of the walk's files it is in, unless it is a folder. Paths that are not UTF-8 look alike.
    file: Option<usize>,
    path: Arc<str>,
    member: Option<String>,
    targets: BTreeSet<(Option<Vendor>, String)>,
    /// One for each GPU.
    findings: Vec<Findings>,
}

impl Checker<'_> {
    fn add(&mut self, image: Image, contents: Option<Contents>) {
        if self.container.last().is_some_and(|(last, _)| !last.shares_container(&image)) {
            self.close_container();
        }
        self.container.push((image, contents.flatten()));
    }

    fn add_empty(&mut self, place: &Place, vendor: Vendor) {
        self.close_container();
        let (gpus, library) = (self.gpus, self.library_of(place));
        let own = gpus.iter().zip(&mut library.findings).filter(|(gpu, _)| gpu.vendor() == vendor);
        own.for_each(|(_, findings)| findings.add_empty());
    }

    fn close_container(&mut self) {
        let container = core::mem::take(&mut self.container);
        let Some((first, _)) = container.first() else { return };
        let (gpus, library) = (self.gpus, self.library_of(&first.place));
        if fullest(&container).is_none_or(|names| names.iter().len() > 0) {
            let targets = container.iter().map(|(it, _)| (it.vendor, it.target_or_format().into()));
            library.targets.extend(targets);
        }
        let is_variant = folder_of_variants(&first.place).is_some();
        for (gpu, findings) in gpus.iter().zip(&mut library.findings) {
            let own = container.iter().filter(|(image, _)| gpu.takes_kind_of(image));
            findings.add(gpu, &own.collect::<Vec<_>>(), is_variant);
        }
    }

    fn library_of(&mut self, place: &Place) -> &mut Library {
        let folder = folder_of_variants(place).map(|folder| format!("{folder}/"));
        // Other files may lie between the variants of a folder.
        let depth = if folder.is_some() { RECENT_LIBRARIES } else { 1 };
        let (file, path, member) = match (folder, place.library()) {
            (Some(folder), None) => (None, folder.into(), None),
            (folder, member) => {
                (Some(place.file), place.path.clone(), folder.or(member.map(String::from)))
            }
        };
        let is_it = |it: &Library| (it.file, &it.path, &it.member) == (file, &path, &member);
        let recent = self.libraries.len().saturating_sub(depth);
        let index = self.libraries[recent..].iter().position(is_it).map(|index| recent + index);
        let index = index.unwrap_or_else(|| {
            let findings = self.gpus.iter().map(|_| Findings::default()).collect();
            self.libraries.push(Library { file, path, member, targets: BTreeSet::new(), findings });
            self.libraries.len() - 1
        });
        &mut self.libraries[index]
    }

    fn finish(mut self) -> Vec<Support> {
        self.close_container();
        let is_served = |gpu: usize| self.libraries.iter().any(|it| it.findings[gpu].is_served);
        let is_served: Vec<bool> = (0..self.gpus.len()).map(is_served).collect();
        let mut all = Vec::new();
        for library in &self.libraries {
            for (index, findings) in library.findings.iter().enumerate() {
                if findings.is_served || !is_served[index] {
                    all.push(library.support(&self.gpus[index], findings));
                }
            }
        }
        all
    }
}

/// A folder with a file for each architecture, as rocBLAS has, is one library.
fn folder_of_variants(place: &Place) -> Option<&str> {
    let name = place.library().unwrap_or(&place.path);
    let (folder, file_name) = name.rsplit_once('/').unwrap_or(("", name));
    (place.section.is_none() && !place.is_named && names_architecture(file_name.as_bytes()))
        .then_some(folder)
}

/// The kernels of the image that has the most, if any image says.
fn fullest<'c>(container: impl IntoIterator<Item = &'c (Image, Contents)>) -> Option<&'c Names> {
    let contents = container.into_iter().filter_map(|(_, contents)| contents.as_ref());
    contents.max_by_key(|names| names.iter().len())
}

impl Library {
    fn support(&self, gpu: &Gpu, findings: &Findings) -> Support {
        let is_own = |vendor: &Option<Vendor>| *vendor == Some(gpu.vendor());
        let targets =
            self.targets.iter().filter(|(vendor, _)| is_own(vendor) || !findings.is_served);
        let (verdict, reason, missing) =
            findings.judge(gpu, targets.map(|(_, target)| target.as_str()));
        let (path, member) = (self.path.clone(), self.member.clone());
        Support { path, member, gpu: gpu.clone(), verdict, reason, missing }
    }
}
