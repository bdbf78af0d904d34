use alloc::sync::Arc;
use alloc::vec;
use alloc::vec::Vec;

use gpubin_bytes::{Buffer, Compression, Input, Payload};
use offload_bundle::Hash;

use crate::error::Fault;
use crate::found::Mark;
use crate::region::Region;
use crate::{Details, Error, ErrorKind, Image, Kernel, KernelDetails, Place, images};

/// The images that share one stored payload: a single one, or all those of a compressed bundle.
///
/// It is independent of the walk that found it, and can be sent to another thread.
#[derive(Clone, Debug)]
pub struct Unit<'a> {
    stored: Region<'a>,
    compression: Option<Compression>,
    size: u64,
    #[cfg_attr(not(feature = "verify"), expect(dead_code))]
    hash: Option<Hash>,
    pub(crate) images: Vec<Image>,
    pub(crate) expansion: u64,
    #[cfg_attr(not(feature = "survey"), expect(dead_code))]
    pub(crate) mark: Option<Mark>,
}

impl<'a> Unit<'a> {
    pub(crate) fn new(
        region: &Region<'a>,
        payload: Payload<'_>,
        hash: Option<Hash>,
        image: Image,
    ) -> Self {
        let (stored, size) = (region.narrow(payload.stored()), payload.stream().size());
        Self {
            stored,
            compression: payload.compression(),
            size,
            hash,
            images: vec![image],
            expansion: 0,
            mark: None,
        }
    }

    pub(crate) fn mark(place: Arc<Place>, mark: Mark) -> Self {
        let stored = Region::empty(place);
        Self {
            stored,
            compression: None,
            size: 0,
            hash: None,
            images: Vec::new(),
            expansion: 0,
            mark: Some(mark),
        }
    }

    #[cfg(feature = "survey")]
    pub(crate) fn region(&self) -> &Region<'a> {
        &self.stored
    }

    /// Its payload as it is stored, with its offset.
    pub fn stored(&self) -> Input<'_> {
        self.stored.input()
    }

    /// The file, member and section that it is in.
    pub fn place(&self) -> &Arc<Place> {
        &self.stored.place
    }

    pub(crate) fn starts_at(&self, stored: Input<'_>) -> bool {
        self.stored.input().offset() == stored.offset()
    }

    pub(crate) fn push(&mut self, image: Image) {
        self.images.push(image);
    }

    /// Its images.
    pub fn images(&self) -> &[Image] {
        &self.images
    }

    /// Drops the images that are not wanted, so that loading does not inflate for their sake.
    pub fn retain(&mut self, is_wanted: impl FnMut(&Image) -> bool) {
        self.images.retain(is_wanted);
    }

    /// The payload's size once inflated.
    pub fn size(&self) -> u64 {
        self.size
    }

    /// What its file has come to so far, as [`limits::check_expansion`](crate::limits) counts it.
    pub fn expansion(&self) -> u64 {
        self.expansion
    }

    /// Whether loading it inflates anything.
    pub fn is_compressed(&self) -> bool {
        !matches!(self.compression, None | Some(Compression::Opaque))
    }

    /// Roughly how far into its file it lies, for showing progress.
    pub fn position(&self) -> u64 {
        let (place, offset) = (&self.stored.place, self.stored.input().offset());
        place.stream.map_or(offset, |start| start + offset / place.ratio).min(place.file_size)
    }

    /// The code of its images: borrowed from the file, or inflated into `buffer`.
    pub fn load<'b>(
        &'b self,
        buffer: &'b mut Buffer,
    ) -> Result<impl Iterator<Item = Code<'b>>, Error> {
        let end = self.images.iter().map(|image| image.range.end).max();
        let bytes = end.map_or(Ok(Input::default()), |end| self.start(end, buffer))?;
        Ok(self.split(bytes))
    }

    /// Like [`load`](Self::load), but a compressed bundle must also match its hash. Nothing else
    /// can tell that its stream is damaged, but this takes several times as long.
    #[cfg(feature = "verify")]
    pub fn load_verified<'b>(
        &'b self,
        buffer: &'b mut Buffer,
    ) -> Result<impl Iterator<Item = Code<'b>>, Error> {
        let bytes = self.start(self.size, buffer)?;
        if let Some(hash) = self.hash {
            let at_stream = Input::at(bytes.bytes(), self.stored.input().offset());
            hash.verify(at_stream).map_err(|error| self.error(error))?;
        }
        Ok(self.split(bytes))
    }

    fn start<'b>(&'b self, len: u64, buffer: &'b mut Buffer) -> Result<Input<'b>, Error> {
        let stored = self.stored.input();
        let payload = match self.compression {
            Some(compression) => Payload::compressed(stored, compression, self.size),
            None => Ok(Payload::raw(stored)),
        };
        payload.and_then(|payload| payload.prefix(len, buffer)).map_err(|error| self.error(error))
    }

    fn split<'b>(&'b self, bytes: Input<'b>) -> impl Iterator<Item = Code<'b>> {
        let stream = self.is_compressed().then(|| self.stored.input().offset());
        self.images.iter().map(move |image| {
            let input = bytes.take(image.range.end).skip(image.range.start);
            Code { image, input, stream }
        })
    }

    fn error(&self, fault: impl Into<Fault>) -> Error {
        let error = Error::at(self.stored.place.clone(), fault);
        match &self.images[..] {
            [image] => error.about(image),
            _ => error,
        }
    }
}

/// An image with its bytes.
#[derive(Clone, Copy, Debug)]
pub struct Code<'a> {
    image: &'a Image,
    input: Input<'a>,
    stream: Option<u64>,
}

impl<'a> Code<'a> {
    /// The image.
    pub fn image(&self) -> &'a Image {
        self.image
    }

    /// Its bytes as a file of their own, without the container's padding.
    pub fn bytes(&self) -> &'a [u8] {
        match self.image.compression {
            Some(Compression::Opaque) => self.input.bytes(),
            _ => images::trim(self.image.format, self.input),
        }
    }

    /// Its compiled kernels. Formats that the driver still compiles, such as PTX, have none.
    pub fn kernels(&self) -> Result<Vec<Kernel<'a>>, Error> {
        let mut kernels = Vec::new();
        self.for_each_kernel(|kernel, _| {
            kernels.push(kernel);
            Ok(())
        })?;
        Ok(kernels)
    }

    /// Calls `visit` with each kernel, and with the means to ask for all that is known about it.
    pub fn for_each_kernel(
        &self,
        mut visit: impl FnMut(Kernel<'a>, KernelDetails<'_>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let mut result = Ok(());
        let read = self.readable().and_then(|input| {
            images::kernels(self.image, input, &mut |kernel, details| {
                if result.is_ok() {
                    let details = || details().map_err(|fault| self.error(fault));
                    result = visit(kernel, KernelDetails(&details));
                }
            })
        });
        read.map_err(|fault| self.error(fault)).and(result)
    }

    /// All that is known about the image itself, in its format's own terms.
    pub fn details(&self) -> Result<Details, Error> {
        let details = self.readable().and_then(|input| images::details(self.image, input));
        details.map_err(|fault| self.error(fault))
    }

    pub(crate) fn readable(&self) -> Result<Input<'a>, Fault> {
        if self.image.compression == Some(Compression::Opaque) && self.image.has_kernels() {
            return Err(Fault::new(self.input.offset(), ErrorKind::OpaqueImage));
        }
        Ok(self.input)
    }

    pub(crate) fn error(&self, fault: Fault) -> Error {
        let place = &self.image.place;
        let place = self.stream.map_or(place.clone(), |at| place.inside_stream(at).into());
        Error::at(place, fault).about(self.image)
    }
}
