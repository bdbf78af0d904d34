//! What there is to know about an input before its jobs can be timed.

use std::path::{Path, PathBuf};

use anyhow::Result;
use tempfile::TempDir;

use crate::product::{Image, Product};

pub(super) struct Input<'a> {
    pub(super) product: &'a Product,
    pub(super) path: PathBuf,
    pub(super) images: Vec<Image>,
    pub(super) scratch: TempDir,
}

impl<'a> Input<'a> {
    pub(super) fn new(product: &'a Product, path: &Path) -> Result<Self> {
        let (path, scratch) = (path.canonicalize()?, tempfile::tempdir()?);
        let mut input = Self { product, path, images: Vec::new(), scratch };
        if !input.has_extension("s") {
            input.images = product.records(&["ls"], &input.path)?;
        }
        Ok(input)
    }

    pub(super) fn has_extension(&self, extension: &str) -> bool {
        self.path.extension().is_some_and(|it| it == extension)
    }

    /// Whether the whole file is one image of this format.
    pub(super) fn is_bare(&self, format: &str) -> bool {
        matches!(&self.images[..], [image] if image.format == format && image.offset == Some(0))
    }

    /// Whether it is one ELF file with a section of this name for its images.
    pub(super) fn is_library_with(&self, section: &str) -> bool {
        let is_own = |image: &Image| image.path == self.path && image.member.is_none();
        self.images.iter().any(|it| is_own(it) && it.section.as_deref() == Some(section))
    }

    /// The compiled image of the middle size.
    pub(super) fn typical_image(&self) -> Option<&Image> {
        let is_compiled = |image: &&Image| ["cubin", "hsaco"].contains(&&*image.format);
        let is_registered =
            |image: &&Image| image.section.as_ref().is_none_or(|it| it.ends_with("_fatbin"));
        let mut images: Vec<_> =
            self.images.iter().filter(is_compiled).filter(is_registered).collect();
        images.sort_by_key(|image| image.size);
        images.get(images.len() / 2).copied()
    }
}
