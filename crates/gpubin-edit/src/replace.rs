use std::collections::{BTreeMap, HashMap};
use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::OnceLock;

use gpubin_scan::{Buffer, Code, Format, Walk};

use crate::binary::Binary;
use crate::job::{Fate, Job};
use crate::{Error, ErrorKind, Note, Report, run, threads};

/// Swaps one image for another, of any size, that has the same target and all its kernels.
///
/// ```
/// use gpubin_edit::Replace;
///
/// # let (old, new) = ("../../fixtures/amd/mixed.so", "../../fixtures/amd/gfx1100.hsaco");
/// let (library, image) = (std::fs::read(old)?, std::fs::read(new)?);
/// let (edited, _) = Replace::new(0, "new.hsaco", &image)?.bytes("mixed.so", &library)?;
///
/// let refused = Replace::new(1, "new.hsaco", &image)?.bytes("mixed.so", &library).unwrap_err();
/// assert!(refused.to_string().contains("is for gfx90a:xnack-"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Replace {
    id: u64,
    image: Vec<u8>,
    format: Format,
    target: Option<String>,
    /// The size of each kernel's parameters, by its name.
    kernels: HashMap<Vec<u8>, Option<u64>>,
    threads: Option<NonZeroUsize>,
}

impl Replace {
    /// Will replace the image with this [`id`](gpubin_scan::Image::id) by the one image in `file`.
    /// `name` stands for the path of that file in messages.
    pub fn new(id: u64, name: &str, file: &[u8]) -> Result<Self, Error> {
        let units = Walk::bytes(name, file).collect::<Result<Vec<_>, _>>()?;
        let count = units.iter().map(|unit| unit.images().len()).sum();
        let mut buffer = Buffer::new();
        let code =
            units.first().filter(|_| count == 1).map(|unit| unit.load(&mut buffer)).transpose()?;
        let code = code.and_then(|mut codes| codes.next());
        let code = code.ok_or_else(|| Error::from(ErrorKind::NotOneImage(count)).at(name))?;
        let (format, target) = (code.image().format, code.image().target.clone());
        let image = match format {
            Format::Ptx => code.bytes().strip_prefix("\u{feff}".as_bytes()).unwrap_or(code.bytes()),
            _ => code.bytes(),
        };
        let kernels =
            kernels(&code)?.into_iter().map(|(name, size)| (name.to_vec(), size)).collect();
        Ok(Self { id, image: image.to_vec(), format, target, kernels, threads: None })
    }

    /// How many threads to use. The default is one for each core; the output is the same.
    pub fn threads(self, threads: NonZeroUsize) -> Self {
        Self { threads: Some(threads), ..self }
    }

    /// Edits the file `input` into `output`, which may be the same, and gets its mode bits.
    ///
    /// # Errors
    ///
    /// If the input is damaged or has no such image, if the new image is for another target or
    /// lacks a kernel, or if its place cannot be rewritten. Then `output` is not touched.
    pub fn file(&self, input: impl AsRef<Path>, output: impl AsRef<Path>) -> Result<Report, Error> {
        let run = Run { replace: self, notes: OnceLock::new() };
        run::on_file(&run, threads::count(self.threads), input.as_ref(), output.as_ref())
    }

    /// Like [`file`](Self::file), in memory. `name` stands for the path in messages.
    pub fn bytes(&self, name: &str, input: &[u8]) -> Result<(Vec<u8>, Report), Error> {
        let run = Run { replace: self, notes: OnceLock::new() };
        run::on_bytes(&run, threads::count(self.threads), name, input)
    }

    /// Checks that the new image can stand in for `old`, and says what is odd about it.
    fn check(&self, old: &Code<'_>) -> Result<Vec<Note>, Error> {
        let (id, image) = (self.id, old.image());
        if image.format != self.format {
            return Err(ErrorKind::OtherFormat { id, old: image.format, new: self.format }.into());
        }
        // An image does not always say of itself all that its container does, such as `sm_100f`.
        let alone = Walk::bytes("", old.bytes()).next().and_then(Result::ok);
        let own_target = alone.map(|unit| unit.images()[0].target.clone());
        if image.target != self.target && own_target.as_ref() != Some(&self.target) {
            let name = |target: &Option<String>| target.clone().unwrap_or("no target".into());
            return Err(ErrorKind::OtherTarget {
                id,
                old: name(&image.target),
                new: name(&self.target),
            }
            .into());
        }

        let needed = kernels(old)?;
        let mut missing = needed.keys().filter(|name| !self.kernels.contains_key(**name));
        if let Some(name) = missing.next() {
            let (name, count) = (String::from_utf8_lossy(name).into(), 1 + missing.count());
            return Err(ErrorKind::MissingKernel { id, name, count }.into());
        }
        let notes = needed.into_iter().filter_map(|(name, old)| {
            let (old, new) = old.zip(self.kernels[name]).filter(|(old, new)| old != new)?;
            let name = String::from_utf8_lossy(name);
            Some(Note::new(
                &image.place,
                format_args!("{name} now takes {new} bytes of parameters, and took {old}"),
            ))
        });
        Ok(notes.collect())
    }
}

/// The kernels that the host may ask an image for, and the size of their parameters.
fn kernels<'c>(code: &Code<'c>) -> Result<BTreeMap<&'c [u8], Option<u64>>, Error> {
    Ok(match code.image().format {
        Format::Ptx => cubin::ptx::entries(code.bytes()).map(|name| (name, None)).collect(),
        _ => code.kernels()?.iter().map(|kernel| (kernel.name, kernel.param_bytes)).collect(),
    })
}

/// One use of a [`Replace`].
struct Run<'r> {
    replace: &'r Replace,
    /// Set once the image is found.
    notes: OnceLock<Vec<Note>>,
}

impl Job for Run<'_> {
    fn fates(&self, binary: &Binary<'_>, first_id: u64) -> Result<Vec<Fate<'_>>, Error> {
        let mut fates = vec![Fate::Keep; binary.images().count()];
        let is_wanted = |image: &gpubin_scan::Image| first_id + image.id == self.replace.id;
        if let Some(unit) = binary.units.iter().find(|unit| unit.images().iter().any(is_wanted)) {
            let mut unit = unit.clone();
            unit.retain(is_wanted);
            for old in unit.load(&mut Buffer::new())? {
                let _ = self.notes.set(self.replace.check(&old)?);
                fates[old.image().id as usize] = Fate::Replace(&self.replace.image);
            }
        }
        Ok(fates)
    }

    fn is_shrinking(&self) -> bool {
        false
    }

    fn conclude(&self, report: &mut Report, _: &str) -> Result<(), Error> {
        let missing = ErrorKind::NoSuchImage { id: self.replace.id, count: report.images().before };
        report.notes.extend_from_slice(self.notes.get().ok_or(missing)?);
        Ok(())
    }
}
