//! Sharing out the input's bytes, in file order, so that they add up.

use alloc::sync::Arc;
use alloc::vec::Vec;

use hashbrown::{DefaultHashBuilder, HashMap};

use super::copies::Candidates;
use super::image::{Found, Measured, Parts};
use super::saving::Containers;
use super::{Bytes, Part, Piece, SizedKernel, Sizes, share, take};
use crate::Place;

pub(super) struct Tally<'a> {
    sizes: Sizes,
    /// Whether all images are measured, so that what is left of a file is not GPU code.
    is_complete: bool,
    /// The file that is being read, after the archives that it is in.
    open: Vec<OpenFile>,
    pieces: HashMap<(Arc<str>, Part), usize>,
    names: HashMap<Arc<[u8]>, usize>,
    candidates: Candidates<'a>,
    containers: Containers,
    hasher: DefaultHashBuilder,
}

struct OpenFile {
    index: usize,
    whole: Bytes,
    /// The stored bytes that no image and no member has taken.
    left: u64,
    has_images: bool,
}

impl<'a> Tally<'a> {
    pub(super) fn new(is_complete: bool, hasher: DefaultHashBuilder) -> Self {
        let (sizes, open, pieces, names, candidates, containers) = Default::default();
        Self { sizes, is_complete, open, pieces, names, candidates, containers, hasher }
    }

    pub(super) fn add(&mut self, found: Found<'a>) {
        match found {
            Found::File(place) => self.open_file(place),
            Found::Images(images) => images.into_iter().for_each(|image| self.add_image(image)),
        }
    }

    fn open_file(&mut self, place: Arc<Place>) {
        self.close_files(place.extent.level.into());
        let stored = place.extent.stored;
        let stored = self.open.last_mut().map_or(stored, |archive| take(&mut archive.left, stored));
        let whole = Bytes { stored, uncompressed: place.extent.size };
        let index = self.sizes.files.len();
        self.open.push(OpenFile { index, whole, left: stored, has_images: false });
        self.sizes.files.push(place);
    }

    /// Closes all but the `kept` outermost.
    fn close_files(&mut self, kept: usize) {
        self.pieces.clear();
        let closed = self.open.drain(kept.min(self.open.len())..).rev();
        for OpenFile { index, whole, left, has_images } in closed.filter(|it| it.left > 0) {
            let bytes =
                Bytes { stored: left, uncompressed: share(whole.uncompressed, left, whole.stored) };
            let part = if has_images { Part::Host } else { Part::Other };
            let rest = Piece { file: index, target: None, part, bytes, kernels: 0 };
            self.sizes.pieces.extend(self.is_complete.then_some(rest));
        }
    }

    fn add_image(&mut self, Measured { image, fingerprint, parts }: Measured<'a>) {
        let Some(file) = self.open.last_mut() else { return };
        let stored = take(&mut file.left, image.size_in_file);
        file.has_images = true;
        let file = file.index;
        let target: Arc<str> = image.target_or_format().into();
        let Parts { sizes, kernels, names } = parts;

        // Each part is rounded at its end within the image, so that no byte is lost.
        let (mut end, mut indices) = (0, Vec::new());
        for (part, uncompressed, kernels) in sizes {
            let start = share(stored, end, image.size);
            end += uncompressed;
            let bytes = Bytes { stored: share(stored, end, image.size) - start, uncompressed };
            if part == Part::Debug && image.is_registered() && image.can_be_stripped() {
                self.sizes.debug_saving += bytes.stored;
            }
            let pieces = &mut self.sizes.pieces;
            let index = *self.pieces.entry((target.clone(), part.clone())).or_insert_with(|| {
                let target = Some(target.clone());
                pieces.push(Piece { file, target, part, bytes: Bytes::default(), kernels: 0 });
                pieces.len() - 1
            });
            pieces[index].bytes += bytes;
            pieces[index].kernels += kernels;
            indices.push(index);
        }
        for ((part, size, resources), name) in kernels.into_iter().zip(names.iter()) {
            let name = self.names.get(name).copied().unwrap_or_else(|| {
                let (name, index) = (Arc::<[u8]>::from(name), self.sizes.names.len());
                self.sizes.names.push(name.clone());
                self.names.insert(name, index);
                index
            });
            let stored = share(stored, size, image.size);
            self.sizes.kernels.push(SizedKernel { piece: indices[part], name, stored, resources });
        }
        self.containers.add(&image, stored);
        if let Some(fingerprint) = fingerprint {
            self.candidates.add(image, fingerprint, stored);
        }
    }

    pub(super) fn finish(mut self) -> Sizes {
        self.close_files(0);
        let savings = if self.is_complete { self.containers.savings() } else { Vec::new() };
        Sizes { copies: self.candidates.copies(&self.hasher), savings, ..self.sizes }
    }
}
